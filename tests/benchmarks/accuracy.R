# caret's held-out AUC (classes) or RMSE (numbers) on public data. Each set is left in FOLDER as a CSV
# file, beside its answers, so a run that was stopped carries on where it was. To freeze the answers:
# Rscript tests/benchmarks/accuracy.R FOLDER classes > tests/reference/accuracy.json
# Rscript tests/benchmarks/accuracy.R FOLDER numbers > tests/reference/accuracy_numbers.json
suppressMessages(library(caret))
folder <- commandArgs(trailingOnly = TRUE)[1]
is_numeric <- commandArgs(trailingOnly = TRUE)[2] == "numbers"

# The rows, class by class, are dealt in turn into `parts`; each of the first `splits` is tested once.
public <- function(package, name, response, parts, splits, dropped = character()) {
  list(package = package, name = name, response = response, parts = parts, splits = splits,
       dropped = I(dropped))
}
class_sets <- list(
  public("MASS", "Cars93", "Origin", 3, 3, c("Manufacturer", "Model", "Make")),
  public("modeldata", "scat", "Species", 3, 3),
  public("MASS", "birthwt", "low", 3, 3, "bwt"),
  public("mlbench", "Sonar", "Class", 3, 3),
  public("MASS", "fgl", "type", 3, 3),
  public("modeldata", "ad_data", "Class", 3, 2),
  public("mlbench", "HouseVotes84", "Class", 3, 2),
  public("mlbench", "Soybean", "Class", 3, 1),
  public("mlbench", "PimaIndiansDiabetes2", "diabetes", 3, 2),
  public("mlbench", "Vehicle", "Class", 3, 1),
  public("modeldata", "attrition", "Attrition", 2, 1),
  public("mlbench", "DNA", "Class", 2, 1),
  public("modeldata", "credit_data", "Status", 2, 1),
  public("modeldata", "mlc_churn", "churn", 2, 1),
  public("modeldata", "lending_club", "Class", 2, 1)
)
number_sets <- list(
  public("MASS", "Cars93", "Price", 3, 3, c("Manufacturer", "Model", "Make", "Min.Price", "Max.Price")),
  public("MASS", "quine", "Days", 3, 3),
  public("datasets", "airquality", "Ozone", 3, 3),
  public("MASS", "birthwt", "bwt", 3, 3, "low"),
  public("MASS", "cpus", "perf", 3, 3, c("name", "estperf")),
  public("modeldata", "meats", "fat", 3, 2, c("water", "protein")),
  public("modeldata", "penguins", "body_mass_g", 3, 3),
  public("MASS", "Boston", "medv", 3, 3),
  public("modeldata", "biomass", "HHV", 3, 3, c("sample", "dataset")),
  public("modeldata", "car_prices", "Price", 3, 2),
  public("modeldata", "Sacramento", "price", 3, 2, c("city", "zip")),
  public("datasets", "quakes", "mag", 3, 2),
  public("modeldata", "concrete", "compressive_strength", 3, 2)
)

macro_auc <- function(y, probability) {
  mean(sapply(levels(y), function(class) {
    is_event <- y == class
    (mean(rank(probability[, class])[is_event]) - (sum(is_event) + 1) / 2) / sum(!is_event)
  }))
}

held_out <- function(tuned, x, y) {
  if (is_numeric) RMSE(predict(tuned, x), y) else macro_auc(y, predict(tuned, x, type = "prob"))
}

# A factor gains a level for missing values; a number, its training median and an indicator.
fill <- function(x, train) {
  for (name in names(x)) {
    values <- x[[name]]
    if (is.factor(values)) {
      x[[name]] <- factor(ifelse(is.na(values), "missing", as.character(values)))
    } else if (anyNA(values)) {
      x[[paste0(name, "_missing")]] <- as.numeric(is.na(values))
      x[[name]][is.na(values)] <- median(values[train], na.rm = TRUE)
    }
  }
  x[sapply(x, function(values) length(unique(values[train])) > 1)]
}

# Standardised numbers, and a dummy for every level.
as_numbers <- function(x, train) {
  do.call(cbind, lapply(names(x), function(name) {
    values <- x[[name]]
    block <- if (is.factor(values)) diag(nlevels(values))[values, ]
             else cbind((values - mean(values[train])) / sd(values[train]))
    `colnames<-`(block, paste0(name, "_", seq_len(ncol(block))))
  }))
}

# Folds grow 150 trees, which is enough to rank the candidates; the final forest has 500.
forest <- getModelInfo("ranger", regex = FALSE)[[1]]
fit_forest <- forest$fit
forest$fit <- function(x, y, wts, param, lev, last, classProbs, ...) {
  fit_forest(x, y, wts, param, lev, last, classProbs, num.trees = if (last) 500 else 150,
             num.threads = 1, respect.unordered.factors = "order", oob.error = FALSE,
             verbose = FALSE)
}

score_split <- function(x, y, train) {
  x <- fill(x, train)
  numbers <- as_numbers(x, train)
  set.seed(1)
  control <- trainControl(
    method = "cv", index = createFolds(y[train], 5, returnTrain = TRUE), classProbs = !is_numeric,
    returnData = FALSE, summaryFunction = function(data, lev, model) {
      c(score = if (is_numeric) RMSE(data$pred, data$obs) else macro_auc(droplevels(data$obs), data))
    }
  )
  tune <- function(method, x, grid, ...) {
    tuned <- caret::train(x[train, ], y[train], method = method, metric = "score",
                          maximize = !is_numeric, trControl = control, tuneGrid = grid, ...)
    list(cv = (if (is_numeric) min else max)(tuned$results$score, na.rm = TRUE),
         test = held_out(tuned, x[!train, ], y[!train]))
  }
  p <- ncol(x)
  mtry <- if (is_numeric) c(p / 3, 2 * p / 3, p) else c(sqrt(p) / 2, sqrt(p), p / 3)
  lambda <- 10^seq(-4, 0, length.out = 13) * (if (is_numeric) sd(y[train]) else 1)
  k <- c(3, 7, 15, 31, 75, 151)
  list(
    glmnet = tune("glmnet", numbers, expand.grid(alpha = c(0.1, 0.55, 1), lambda = lambda)),
    rpart = tune("rpart", x, data.frame(cp = c(0, 0.001, 0.003, 0.01, 0.03, 0.1)),
                 control = rpart::rpart.control(maxcompete = 0, maxsurrogate = 0)),
    ranger = tune(forest, x, expand.grid(
      mtry = unique(pmax(floor(mtry), 1)), splitrule = if (is_numeric) "variance" else "gini",
      min.node.size = if (is_numeric) c(1, 5, 20) else c(1, 10)
    )),
    knn = tune("knn", numbers, data.frame(k = k[k < sum(train) / 2]))
  )
}

score_set <- function(set, file) {
  data(list = set$name, package = set$package, envir = environment())
  write.csv(get(set$name), file, row.names = FALSE)
  rows <- read.csv(file, stringsAsFactors = TRUE)
  rows <- rows[!is.na(rows[[set$response]]), ]
  y <- if (is_numeric) as.numeric(rows[[set$response]]) else factor(make.names(rows[[set$response]]))
  x <- rows[setdiff(names(rows), c(set$response, set$dropped))]
  part <- ((if (is_numeric) seq_along(y) else ave(seq_along(y), y, FUN = seq_along)) - 1) %% set$parts
  lapply(seq_len(set$splits) - 1, function(split) {
    list(sum_of_test_rows = sum(which(part == split) - 1), methods = score_split(x, y, part != split))
  })
}

answers <- lapply(if (is_numeric) number_sets else class_sets, function(set) {
  path <- file.path(folder, paste0(set$name, "_", set$response))
  if (!file.exists(paste0(path, ".rds"))) {
    saveRDS(suppressWarnings(score_set(set, paste0(path, ".csv"))), paste0(path, ".rds"))
  }
  set$splits <- readRDS(paste0(path, ".rds"))
  jsonlite::toJSON(set, auto_unbox = TRUE, digits = 5)
})
cat("[\n", paste(answers, collapse = ",\n"), "\n]\n", sep = "")
