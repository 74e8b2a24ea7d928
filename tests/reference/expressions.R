# Writes expressions.json: R's values of expressions, and its estimates beside constant predictors.
# Run from this folder: Rscript expressions.R

data <- data.frame(
  x = c(1, 2, NA, 4, -3, 0.5, 7), k = c(2, 1, 3, NA, 2, 5, 1), g = c("a", "b", NA, "c", "a", "b", "c")
)
expressions <- c(
  "x * k %in% c(1, 2)", "x + k %in% 1:2", "x - k %in% 2 * 3", "(x * k) %in% c(1, 2)",
  "-x %in% c(-1, 3)", "x^2 %in% c(1, 9)", "!x %in% c(1, 2)", "x %in% c(1, NA)", "x %in% -3:1",
  "x %in% 1:2^2", "g %in% 'a'", "!g %in% c('a', 'b')", "g %in% c('c', NA)", "x %in% 1:2 == k %in% 2",
  "x %% 2 %in% 1:2", "x %% 2 == 1", "-x^2", "(-x)^2", "2^-x", "2^-x * k", "2^k^2", "-2^-k",
  "x * 2^-1", "x**2", "6 * x %% 4", "x / k %/% 0.5", "-x %% 3", "x %% -3", "x %/% 2 * k",
  "x^2 %% 3", "x %/% 0.1", "x - k - 1", "x / k / 2", "x - -k", "!x > 1", "!x > 1 & k > 1",
  "!x - 1", "k * !x > 1", "1 + !x > 1 | k > 2", "x > 1 | k > 1 & x < 0", "(x > 1) == !k > 1",
  "(x > 1) * k", "-(x > 1)", "x & k - 1", "(x > 1) == TRUE", "g != 'a' | x > 3", "log(k, 2)",
  "log(k, base = 10)", "abs(x)^0.5", "exp(-x^2 / 2)", "1e-1 * x + .5"
)
values <- lapply(expressions, function(e) as.numeric(eval(str2lang(e), data)))

set.seed(1)
cases <- data.frame(x = round(rnorm(60), 2), g = sample(c("a", "b", "c"), 60, TRUE))
cases$y <- rbinom(60, 1, plogis(0.5 + cases$x))
cases <- transform(cases, zero = 0, one = 1, two = 2)
formulas <- c(
  "y ~ x:two", "y ~ x:zero", "y ~ 0 + one + x", "y ~ 0 + two + x", "y ~ 0 + zero + x", "y ~ x * two",
  "y ~ two + x:two", "y ~ x + g:two", "y ~ 0 + one + g", "y ~ 0 + one + two + x", "y ~ 0 + two",
  "y ~ g + g:x:two"
)
fits <- lapply(formulas, function(f) {
  m <- glm(as.formula(f), binomial, cases, control = list(epsilon = 1e-12))
  list(estimates = I(unname(na.omit(coef(m)))[TRUE]), fitted = unname(fitted(m)))
})

jsonlite::write_json(
  list(
    data = as.list(data), values = setNames(values, expressions),
    cases = as.list(cases), fits = setNames(fits, formulas)
  ),
  "expressions.json", digits = 10, na = "null"
)
