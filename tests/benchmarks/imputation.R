# The peer of imputation.py, which is slow enough to time once. Usage: Rscript imputation.R TABLE.csv
suppressMessages(library(mice))
data <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE, na.strings = "")

seconds <- system.time({
  imputed <- mice(data, m = 20, seed = 1, printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), glm, formula = Status ~ ., family = binomial)
  table <- summary(pool(fits))
})[["elapsed"]]
answer <- list(seconds = I(seconds), value = table$statistic[table$term == "Income"])
cat(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = 6), "\n")
