# Freezes psych's alpha for reliability(), and standardised differences for describe().
# Run from the repository's root:
#   Rscript tests/reference/reliability.R
answer <- function(items, ...) {
  a <- psych::alpha(items, ..., warnings = FALSE)
  list(
    alpha = a$total$raw_alpha, conf_low = a$feldt$lower.ci[[1]], conf_high = a$feldt$upper.ci[[1]],
    n = a$item.stats$n, mean = a$item.stats$mean, std_dev = a$item.stats$sd,
    item_rest_correlation = a$item.stats$r.drop, alpha_without = a$alpha.drop$raw_alpha
  )
}
bfi <- psych::bfi

# Yang and Dalton's Mahalanobis distance between the shares of all levels but the first.
pair <- function(a, b) {
  if (is.numeric(a)) return(abs(mean(a) - mean(b)) / sqrt((var(a) + var(b)) / 2))
  p <- c(prop.table(table(a)))[-1]
  q <- c(prop.table(table(b)))[-1]
  s <- (diag(p, length(p)) - p %o% p + diag(q, length(q)) - q %o% q) / 2
  sqrt(drop((p - q) %*% MASS::ginv(s) %*% (p - q)))
}
smd <- function(x, by) mean(combn(split(x, by), 2, function(two) pair(two[[1]], two[[2]])))
d <- transform(MASS::birthwt, race = factor(race), smoke = factor(smoke), ftv = factor(ftv))

jsonlite::write_json(
  list(
    complete = answer(na.omit(bfi[paste0("N", 1:5)])),
    gaps = answer(bfi[paste0("N", 1:5)]),
    reversed = answer(bfi[paste0("A", 1:5)], keys = "A1"),
    smd = list(
      low = lapply(d[c("age", "lwt", "race", "smoke", "ftv")], smd, d$low),
      race = lapply(d[c("age", "lwt", "smoke", "ftv")], smd, d$race)
    )
  ),
  "tests/reference/reliability.json",
  auto_unbox = TRUE, digits = NA, pretty = TRUE
)
