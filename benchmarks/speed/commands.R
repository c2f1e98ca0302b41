# The same jobs as whole scripts in R. Run by commands.py.
# Arguments: fit or revise, responses.csv, q_matrix.csv, and the file to write.
suppressMessages(library(GDINA))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(path) as.matrix(read.csv(path, row.names = 1))
model <- GDINA(read(arguments[2]), read(arguments[3]), verbose = 0)
if (arguments[1] == "fit") {
  invisible(modelfit(model))
  write.csv(personparm(model, "mp"), arguments[4])
} else {
  write.csv(extract(Qval(model, method = "wald"), "sug.Q"), arguments[4])
}
