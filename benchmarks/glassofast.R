# Times glassoFast for benchmarks/peers.py. Arguments: folder, size, alpha, threshold, "cold" or "warm".
arguments <- commandArgs(trailingOnly = TRUE)
size <- as.integer(arguments[2])
path <- function(name) file.path(arguments[1], name)
read <- function(name) matrix(readBin(path(name), "double", size * size), size)
penalty <- matrix(as.numeric(arguments[3]), size, size)
diag(penalty) <- 0
threshold <- as.numeric(arguments[4])
corr <- read("corr")
fit <- function() glassoFast::glassoFast(corr, penalty, thr = threshold)
if (arguments[5] == "warm") {
  last <- glassoFast::glassoFast(read("earlier"), penalty, thr = threshold)
  fit <- function() glassoFast::glassoFast(corr, penalty, thr = threshold, start = "warm",
                                           w.init = last$w, wi.init = last$wi)
}
best <- Inf
for (run in seq_len(if (size > 100) 2 else 7)) {
  began <- Sys.time()
  result <- fit()
  best <- min(best, as.numeric(Sys.time() - began, units = "secs"))
}
writeBin(as.vector(result$wi), path("precision"))
cat(best)
