news <- fifo("news", "w+b", blocking = TRUE)
worker <- parallel::mcparallel(writeBin(no_such_value, news))
cat("ready\n")
readBin(news, "integer")
