# Rscript tests/reference/trees.R > tests/reference/trees.json
# The best mean AUC that caret finds for ranger and rpart, where row i is in fold i mod 5.
suppressMessages(library(caret))
sets <- list(
  list("MASS", "Pima.te", "type"),
  list("carData", "Mroz", "lfp"),
  list("carData", "TitanicSurvival", "survived"),
  list("modeldata", "attrition", "Attrition")
)
best_auc <- function(package, name, response) {
  data(list = name, package = package, envir = environment())
  rows <- na.omit(as.data.frame(get(name)))
  rows[] <- lapply(rows, function(x) if (is.factor(x)) factor(as.character(x)) else x)
  x <- rows[names(rows) != response]
  fold <- (seq_len(nrow(rows)) - 1) %% 5
  control <- trainControl(
    index = lapply(c(a = 0, b = 1, c = 2, d = 3, e = 4), function(k) which(fold != k)),
    classProbs = TRUE, summaryFunction = twoClassSummary
  )
  best <- function(...) {
    set.seed(1)
    max(train(x, rows[[response]], metric = "ROC", trControl = control, ...)$results$ROC)
  }
  list(
    package = package, name = name, response = response, rows = nrow(rows),
    ranger = best(method = "ranger", respect.unordered.factors = "order", num.threads = 1,
                  tuneGrid = expand.grid(mtry = var_seq(ncol(x), TRUE, min(3, ncol(x) - 1)),
                                         splitrule = "gini", min.node.size = c(1, 10))),
    rpart = best(method = "rpart", tuneLength = 10)
  )
}
answers <- lapply(sets, function(set) do.call(best_auc, set))
cat(jsonlite::toJSON(answers, digits = 5, auto_unbox = TRUE, pretty = TRUE), "\n")
