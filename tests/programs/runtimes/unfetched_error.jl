import Distributed
Distributed.addprocs(1; exeflags = "--bind-to=127.0.0.1")
answers = Distributed.RemoteChannel(() -> Channel{Float64}(1))
Distributed.remotecall(put!, 2, answers, :no_number)
println("ready")
flush(stdout)
take!(answers)
