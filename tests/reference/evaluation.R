# Freezes the answers of pROC and R for tests/api/test_evaluation.py and test_comparison.py.
# Run from the repository's root: Rscript tests/reference/evaluation.R
suppressMessages(library(pROC))

train <- MASS::Pima.tr
test <- MASS::Pima.te
risk <- function(formula) predict(glm(formula, binomial, train), test, type = "response")
curve <- function(score) roc(test$type, score, levels = c("No", "Yes"), direction = "<")

delong <- function(first, second) {
  result <- roc.test(curve(first), curve(second), method = "delong", paired = TRUE)
  list(
    difference = unname(result$estimate[1] - result$estimate[2]),
    conf_low = result$conf.int[1], conf_high = result$conf.int[2], p_value = result$p.value
  )
}

full <- risk(type ~ glu + bmi + ped + age)
small <- risk(type ~ glu)
right <- function(p) (p >= 0.5) == (test$type == "Yes")
wins <- sum(right(full) & !right(small))
losses <- sum(!right(full) & right(small))

answers <- list(
  tied_scores = delong(test$npreg, test$age),
  two_models = delong(full, small),
  mcnemar = binom.test(wins, wins + losses)$p.value,
  slope = unname(coef(glm(test$type ~ qlogis(full), binomial, epsilon = 1e-14))[2]),
  intercept = unname(coef(glm(test$type ~ offset(qlogis(full)), binomial, epsilon = 1e-14))),
  auc_interval = as.numeric(ci.auc(curve(full)))
)
jsonlite::write_json(
  answers, "tests/reference/evaluation.json", auto_unbox = TRUE, digits = NA, pretty = TRUE
)
