# Freezes R's tests for describe(). Run from the repository's root:
#   Rscript tests/reference/descriptives.R
d <- MASS::birthwt
answer <- function(test) list(statistic = unname(test$statistic), p_value = test$p.value)
exact <- function(x, by) list(p_value = fisher.test(table(x, by), workspace = 2e7)$p.value)

by_low <- list(
  age = answer(t.test(age ~ low, d)),
  race = answer(chisq.test(table(d$race, d$low), correct = FALSE)),
  smoke = answer(chisq.test(table(d$smoke, d$low), correct = FALSE)),
  ptl = exact(d$ptl, d$low),
  ht = exact(d$ht, d$low),
  ftv = answer(wilcox.test(ftv ~ low, d))
)
by_race <- list(
  age = answer(kruskal.test(age ~ race, d)),
  low = answer(chisq.test(table(d$low, d$race), correct = FALSE)),
  ptl = exact(d$ptl, d$race),
  ht = exact(d$ht, d$race),
  ftv = answer(kruskal.test(ftv ~ race, d))
)
adjusted <- function(tests) {
  holm <- p.adjust(sapply(tests, function(test) test$p_value), "holm")
  Map(function(test, p) c(test, p_adjusted = p), tests, holm)
}
# Too many tables share these margins to list. Two million draws leave an error of 0.0002.
set.seed(1)
sparse <- matrix(c(
  5, 1, 2, 0, 3, 2, 1, 4, 2, 3,
  1, 4, 2, 3, 0, 2, 5, 1, 2, 2,
  2, 2, 6, 1, 3, 0, 2, 2, 4, 1,
  1, 3, 0, 4, 2, 5, 1, 2, 1, 3
), 4, byrow = TRUE)
simulated <- list(
  table = sparse, p_value = fisher.test(sparse, simulate.p.value = TRUE, B = 2e6)$p.value
)
jsonlite::write_json(
  list(low = adjusted(by_low), race = adjusted(by_race), simulated = simulated),
  "tests/reference/descriptives.json",
  auto_unbox = TRUE, digits = NA, pretty = TRUE
)
