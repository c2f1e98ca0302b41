# Time the fit statistics of the R packages GDINA and CDM on one test. Run by statistics.py.
# Arguments: responses.csv, q_matrix.csv. Prints the seconds of each; fitting is not timed.
suppressMessages({library(GDINA); library(CDM)})
files <- commandArgs(trailingOnly = TRUE)
responses <- as.matrix(read.csv(files[1], row.names = 1))
q <- as.matrix(read.csv(files[2], row.names = 1))

seconds <- function(compute) {
  once <- function() system.time(suppressWarnings(compute()))[["elapsed"]]
  first <- once()
  if (first < 1) min(first, once()) else first
}
with_gdina <- GDINA::GDINA(responses, q, verbose = 0)
with_cdm <- CDM::gdina(responses, q, progress = FALSE, calc.se = FALSE, reduced.skillspace = FALSE)
cat(seconds(function() GDINA::modelfit(with_gdina)), seconds(function() CDM::IRT.modelfit(with_cdm)))
