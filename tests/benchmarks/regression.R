# The peers of regression.py. Usage: Rscript regression.R PACKAGE TABLE.csv RUNS PENALTY...
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
data <- read.csv(arguments[2], stringsAsFactors = TRUE)

negative_binomial <- function() {
  coef(summary(glm.nb(y ~ a + b + c + x + z, data)))["x", "z value"]
}

lasso <- function() {
  x <- model.matrix(price ~ . - fold, data)[, -1]
  penalties <- as.numeric(arguments[-(1:3)])
  sqrt(min(cv.glmnet(x, data$price, lambda = penalties, foldid = data$fold)$cvm))
}

run <- if (arguments[1] == "MASS") negative_binomial else lasso
seconds <- c()
while (length(seconds) < as.integer(arguments[3]) || (sum(seconds) < 2 && length(seconds) < 7)) {
  seconds <- c(seconds, system.time(value <- run())[["elapsed"]])
}
cat(jsonlite::toJSON(list(seconds = I(seconds), value = value), auto_unbox = TRUE, digits = 6), "\n")
