# ranger's RMSE on every third row of public data, from 1,000 trees on the other rows.
# Rscript tests/reference/forest_numbers.R > tests/reference/forest_numbers.json
score <- function(package, name, response, mtry) {
  data(list = name, package = package, envir = environment())
  rows <- as.data.frame(get(name))
  is_test <- seq_len(nrow(rows)) %% 3 == 1
  forest <- ranger::ranger(
    reformulate(".", response), rows[!is_test, ], num.trees = 1000, mtry = mtry, min.node.size = 1,
    importance = "impurity", num.threads = 1, seed = 1
  )
  error <- predict(forest, rows[is_test, ])$predictions - rows[is_test, response]
  list(package = package, name = name, response = response, mtry = mtry, rmse = sqrt(mean(error^2)),
       importance = as.list(forest$variable.importance / sum(forest$variable.importance)))
}
answers <- list(
  score("MASS", "Boston", "medv", 4),
  score("modeldata", "concrete", "compressive_strength", 3),
  score("datasets", "quakes", "mag", 2)
)
cat(jsonlite::toJSON(answers, auto_unbox = TRUE, digits = 5, pretty = TRUE), "\n", sep = "")
