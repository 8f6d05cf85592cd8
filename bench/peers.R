# Runs a peer from R on a matrix whose last column, for regression, is the response.
# Usage: Rscript peers.R JOB INPUT OUTPUT ROWS [ARGUMENT]. Jobs write seconds, or predictions.
given <- commandArgs(trailingOnly = TRUE)
data <- matrix(readBin(given[2], "double", file.size(given[2]) / 8), nrow = as.integer(given[4]))
X <- data[, -ncol(data), drop = FALSE]
y <- data[, ncol(data)]
argument <- as.integer(given[5])

seconds <- function(call, repeats = 1) {
  for (package in intersect(all.names(body(call)), c("rCOSA", "acepack", "Gifi", "mgcv"))) loadNamespace(package)
  system.time(for (k in seq_len(repeats)) call())[["elapsed"]] / repeats
}

as_cosa_table <- function(values) {
  oldClass(values) <- "m"  # rCOSA needs a one-word class on R 4.2 and later
  values
}

bam_seconds <- function(frame, terms, discrete) {
  formula <- reformulate(terms, "y")
  seconds(function() mgcv::bam(formula, data = cbind(frame, y = y), discrete = discrete, nthreads = 2))
}

jobs <- list(
  # The start and `argument` steps. All cost the same, so the caller scales a short run to the path.
  cosa = function() seconds(function() {
    rCOSA::cosa2(as_cosa_table(data), lX = rep(1, ncol(data)), niter = 1, noit = argument, conv = -1)
  }),
  importance = function() seconds(function() {
    grDevices::pdf(NULL)
    rCOSA::attimp(as_cosa_table(data), seq_len(argument), times = 10, lX = rep(1, ncol(data)))
  }),
  ace = function() seconds(function() acepack::ace(X, y, mon = seq_len(ncol(X)), lin = 0), 50),
  morals = function() seconds(function() {
    frame <- as.data.frame(X)
    Gifi::morals(frame, y, xknots = Gifi::knotsGifi(frame, "Q", 2), yknots = Gifi::knotsGifi(y, "E"),
                 xdegrees = 2, ydegrees = 1, xordinal = TRUE, yordinal = FALSE)
  }),
  princals = function() seconds(function() Gifi::princals(as.data.frame(data), ndim = argument), 3),
  homals = function() seconds(function() Gifi::homals(as.data.frame(data), ndim = argument)),
  bam_splines = function() {
    frame <- as.data.frame(X)
    bam_seconds(frame, sprintf("s(%s, bs = 'cr', k = 5)", names(frame)), TRUE)
  },
  bam_factors = function() {
    frame <- as.data.frame(lapply(as.data.frame(X), factor))
    bam_seconds(frame, names(frame), FALSE)
  },
  # Rows without a response are predicted. A fifth of the others choose the number of terms.
  ppr = function() {
    predict_with <- function(terms, rows, new) {
      predict(ppr(X[rows, , drop = FALSE], y[rows], nterms = terms, max.terms = terms + 2), X[new, , drop = FALSE])
    }
    known <- which(!is.na(y))
    check <- known[seq_along(known) %% 5 == 0]
    errors <- sapply(c(1, 2, 4), function(terms) mean((predict_with(terms, setdiff(known, check), check) - y[check])^2))
    predict_with(c(1, 2, 4)[which.min(errors)], known, which(is.na(y)))
  }
)
writeBin(as.double(jobs[[given[1]]]()), given[3])
