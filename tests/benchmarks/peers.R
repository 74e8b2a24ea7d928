# The peers that are in R. Usage: Rscript peers.R JOB TABLE.csv GRIDS.json RUNS
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]
table <- read.csv(arguments[2], stringsAsFactors = TRUE)
grids <- jsonlite::fromJSON(arguments[3])

macro_auc <- function(y, probability) {
  mean(sapply(seq_along(levels(y)), function(class) {
    is_event <- as.integer(y) == class
    (mean(rank(probability[, class])[is_event]) - (sum(is_event) + 1) / 2) / sum(!is_event)
  }))
}

with_caret <- function(data, fold, ...) {
  control <- caret::trainControl(
    method = "cv", index = lapply(1:5, function(number) which(fold != number)),
    classProbs = TRUE, returnData = FALSE,
    summaryFunction = function(data, lev, model) c(AUC = macro_auc(data$obs, data[lev]))
  )
  tuned <- caret::train(data[-1], data$y, metric = "AUC", trControl = control, ...)
  function() max(tuned$results$AUC)
}

# Each job returns a function that gives its AUC, so that working this out is not timed.
jobs <- list(
  elastic_net = function(data, fold, score) {
    x <- Matrix::sparse.model.matrix(y ~ ., data)[, -1]
    if (Matrix::nnzero(x) > length(x) / 3) x <- as.matrix(x)  # dense is then the faster
    binary <- nlevels(data$y) == 2
    paths <- lapply(grids$mixture, function(alpha) {
      glmnet::cv.glmnet(x, data$y, family = if (binary) "binomial" else "multinomial",
                        alpha = alpha, lambda = grids$penalty, foldid = fold, keep = TRUE)
    })
    fold_mean <- function(link) {
      odds <- if (binary) cbind(-link, link) else exp(link) / rowSums(exp(link))
      mean(sapply(1:5, function(k) macro_auc(data$y[fold == k], odds[fold == k, ])))
    }
    function() max(sapply(paths, function(p) max(apply(p$fit.preval, 3 - binary, fold_mean))))
  },
  tree = function(data, fold, score) {
    control <- rpart::rpart.control(minsplit = 14, minbucket = 7, maxcompete = 0, maxsurrogate = 0)
    with_caret(data, fold, method = "rpart", tuneGrid = data.frame(cp = grids$cp), control = control)
  },
  forest = function(data, fold, score) {
    grid <- data.frame(mtry = grids$mtry, splitrule = "gini", min.node.size = 1)
    with_caret(data, fold, method = "ranger", tuneGrid = grid, num.trees = 100, num.threads = 1,
               respect.unordered.factors = "order", oob.error = FALSE, verbose = FALSE)
  },
  glm = function(data, fold, score) {
    summary(glm(y ~ ., binomial, data))
    function() NULL
  },
  bootstrap = function(data, fold, score) {
    curve <- pROC::roc(data$y, score, direction = "<", quiet = TRUE)
    pROC::ci.auc(curve, method = "bootstrap", boot.n = 2000, progress = "none")
    function() as.numeric(curve$auc)
  }
)

run <- function(rows) {
  data <- droplevels(rows[setdiff(names(rows), c("fold", "score"))])
  suppressWarnings(jobs[[job]](data, rows$fold, rows$score))
}

packages <- list(elastic_net = "glmnet", tree = c("caret", "rpart"), bootstrap = "pROC",
                 forest = c("caret", "ranger", "e1071", "dplyr"))
for (package in packages[[job]]) suppressMessages(library(package, character.only = TRUE))

seconds <- c()
while (length(seconds) < as.integer(arguments[4]) || (sum(seconds) < 2 && length(seconds) < 7)) {
  seconds <- c(seconds, system.time(auc <- run(table))[["elapsed"]])
}
cat(jsonlite::toJSON(list(seconds = I(seconds), value = auc()), auto_unbox = TRUE, digits = 6, null = "null"), "\n")
