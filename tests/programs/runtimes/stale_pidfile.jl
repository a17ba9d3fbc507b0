import FileWatching
write("cache.pidfile", "70001 node9")
println("ready")
flush(stdout)
FileWatching.Pidfile.mkpidlock(() -> nothing, abspath("cache.pidfile"); stale_age = 0)
