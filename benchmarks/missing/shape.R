# Print the responses in a CSV file as missForest fills them, taken as factors. Run by shape.py.
suppressMessages(library(missForest))
responses <- read.csv(commandArgs(trailingOnly = TRUE)[1], row.names = 1)
responses[] <- lapply(responses, factor)
set.seed(1)
write.csv(missForest(responses)$ximp, row.names = FALSE)
