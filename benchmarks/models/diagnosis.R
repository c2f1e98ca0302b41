# Classify with cdmTools' GNPC and restricted DINA. Run by diagnosis.py.
# Arguments: a folder of <case>_responses, <case>_q and <case>_profiles, and the number of cases.
suppressMessages(library(cdmTools))
arguments <- commandArgs(trailingOnly = TRUE)
shares <- sapply(seq_len(as.integer(arguments[2])) - 1, function(case) {
  part <- function(name) as.matrix(read.table(file.path(arguments[1], paste0(case, "_", name))))
  responses <- part("responses"); q <- part("q"); truth <- part("profiles")
  c(mean(GNPC(responses, q, verbose = FALSE)$alpha.est == truth), mean(RDINA(responses, q)$EAP == truth))
})
cat(rowMeans(shares))
