# Freezes R's model matrices and term labels: Rscript tests/reference/model_matrix.R
# The small table is invented here and frozen with the answers. `n` repeats its rows.
library(splines)
set.seed(1)
draw <- function(levels) sample(rep_len(levels, 12))
data <- data.frame(
  a = draw(c("a1", "a2", "a3")), b = draw(c("b1", "b2")), d = draw(c("d1", "d2", "d3")),
  o = draw(c("low", "mid", "high", "top")), flag = draw(c(FALSE, TRUE)), k = draw(c(2, 5, 10)),
  x = round(runif(12, 1, 9), 2), z = round(rnorm(12), 2), n = draw(1:4)
)
cases <- data[rep(seq_len(12), data$n), names(data) != "n"]
cases$o <- ordered(cases$o, c("low", "mid", "high", "top"))
first <- cumsum(data$n)

same <- c(
  "1", "a + x", "x + flag + a", "a * b", "b:a + a + b", "a:b", "a + a:b", "b + a:b", "a:x",
  "a * x", "x + a:x", "x:z", "x * z * b", "a * b * flag", "a:b:flag", "a:b + a:flag",
  "b:flag + a:b:flag", "a:b + b:d + a", "(a + b + x)^2", "(a + b) * (x + z)", "a * b - a",
  "a * b - a:b", "a / b", "a / x", "(a + b) / x", "a / b / flag", "a + b %in% a",
  "a - 1", "0 + a + b", "x + a + b - 1", "-1 + a * b", "a:b - 1", "x + a:b - 1", "a:x - 1",
  "x + a:x - 1", "a:x + b - 1", "a:b + flag:x - 1", "x + z + a:x + b:z - 1", "flag - 1",
  "a - 1 + 1", "o", "o - 1", "o * b", "o:x", "b / o", "ordered(k)", "factor(k) * x",
  "I(k^2) + I(x * z) + I(-x^2)", "I(x > 4) * b", "I(k %% 3 + 10 * (x %/% 2))", "I(o >= 'high')",
  "I(a == 'a1' | x > 6) + I(!(a %in% c('a1', 'a3')) & z < 0)",
  "log(x) + sqrt(x) + exp(z) + log(x, 2) + abs(z)", "scale(x) + scale(log(x)):b", "poly(x, 3)",
  "poly(x, 2, raw = TRUE)", "poly(x, 2) * b", "ns(x, 1)", "ns(x, 3)", "ns(x, df = 4) + ns(z, 2):b",
  "ns(x, knots = c(3, 6))", "bs(x)", "bs(x, df = 5)", "bs(z, df = 3, degree = 1)",
  "bs(x, knots = 5, degree = 2)"
)
# Formulas that mushstat spells as patsy does, or that R takes only on a factor.
spelt <- c(
  "C(a, Sum)" = "C(factor(a), sum)", "C(a, Sum) * C(b, Sum)" = "C(factor(a), sum) * C(factor(b), sum)",
  "C(a, Helmert) * x" = "C(factor(a), helmert) * x", "C(a, Poly)" = "C(factor(a), poly)",
  "C(o, Treatment)" = "C(o, treatment)", "factor(o)" = "factor(o, ordered = FALSE)",
  "C(a, Treatment('a2'))" = "C(factor(a), contr.treatment(3, 2))",
  "relevel(a, ref = 'a3') * b" = "relevel(factor(a), ref = 'a3') * b",
  "center(x)" = "scale(x, scale = FALSE)"
)
freeze <- function(right) {
  built <- model.matrix(as.formula(paste("~", right)), cases)
  list(names = I(colnames(built)), assign = I(attr(built, "assign")),
       rows = unname(built[first, , drop = FALSE]))
}
matrices <- lapply(c(setNames(same, same), spelt), freeze)

# Random formulas, for the algebra of terms alone.
grow <- function(depth) {
  if (depth == 0) return(sample(c("a", "b", "d", "x", "z", "k"), 1))
  operator <- sample(c("+", "+", "+", "-", "*", ":", "/", "%in%", "^"), 1)
  if (operator == "^") return(paste0("(", grow(depth - 1), " + ", grow(0), ")^", sample(2:3, 1)))
  side <- function() sprintf(sample(c("%s", "(%s)"), 1), grow(depth - sample(min(depth, 2), 1)))
  # `n` keeps a difference from being empty, where R drops the other side of a product too.
  if (operator == "-") return(paste0("(", side(), " - ", side(), " + n)"))
  paste(side(), operator, side())
}
random <- unique(replicate(as.integer(Sys.getenv("N_FORMULAS", 150)), grow(3)))
random <- random[!grepl("\\^[23]\\)?\\^", random)]
labels <- lapply(setNames(random, random), function(right) {
  I(attr(terms(as.formula(paste("~", right))), "term.labels"))
})

line <- function(name, value) {
  paste0(jsonlite::toJSON(name, auto_unbox = TRUE), ": ", jsonlite::toJSON(value, digits = I(10)))
}
object <- function(items) paste0("{\n", paste(mapply(line, names(items), items), collapse = ",\n"), "\n}")
writeLines(
  c(paste0('{"data": ', object(data), ","), paste0('"matrices": ', object(matrices), ","),
    paste0('"terms": ', object(labels), "}")),
  "tests/reference/model_matrix.json"
)
