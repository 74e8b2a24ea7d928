# Freezes every digit of lm's answers to NIST's problems: Rscript tests/reference/nist.R
x <- 0:20
wampler <- function(y) unname(coef(lm(y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5))))
table <- unname(coef(summary(lm(Employed ~ ., longley))))
answers <- list(
  longley = list(estimate = table[, 1], std_error = table[, 2]),
  wampler1 = wampler(drop(outer(x, 0:5, "^") %*% rep(1, 6))),
  wampler2 = wampler(drop(outer(x, 0:5, "^") %*% 10^(5:0)) / 1e5))
exact <- rapply(answers, function(values) sprintf("%.17g", values), how = "replace")
writeLines(gsub('"(-?[0-9][^"]*)"', "\\1", jsonlite::toJSON(exact)), "tests/reference/nist.json")
