# Time one run of missForest, with its defaults, on the responses in a CSV file. Run by imputation.py.
suppressMessages(library(missForest))
responses <- read.csv(commandArgs(trailingOnly = TRUE)[1], row.names = 1)
responses[] <- lapply(responses, as.numeric)
set.seed(1)
taken <- system.time(suppressWarnings(missForest(responses)))
cat(taken[["elapsed"]], taken[["user.self"]] + taken[["sys.self"]])
