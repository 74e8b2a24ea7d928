# Writes conversions.json: R's cut, forcats' fct_lump_n, lubridate's parts of dates, and fits on them.
# Run from this folder: Rscript conversions.R

set.seed(1)
n <- 120
zone <- "America/New_York"
data <- data.frame(
  x = c(0, 10, 25, 50, 100, NA, round(runif(n - 6, 0, 100), 2)),
  g = sample(rep(c("a", "b", "c", "d", "e", "f"), c(10, 50, 20, 20, 15, 5))),
  day = format(as.Date("1968-06-01") + sample(1500, n)),
  time = format(as.POSIXct("2023-12-01", "UTC") + 86400 * sample(400, n) + sample(28000, n), "%FT%TZ"),
  y = round(rnorm(n), 3)
)
scope <- transform(data, day = as.Date(day), time = lubridate::ymd_hms(time, tz = zone, quiet = TRUE))
lump <- function(x, n) forcats::fct_lump_n(x, n)
year <- lubridate::year
month <- function(x) factor(lubridate::month(x))
weekday <- function(x) {
  factor(weekdays(x), weekdays(as.Date("2024-01-01") + 0:6))
}
terms <- c(
  "cut(x, c(-1, 10, 50, 100))", "cut(x, c(0, 25, 100), include.lowest = TRUE)",
  "cut(x, c(50, 0, 101), right = FALSE)", "cut(x, c(0, 50, 100), right = FALSE, include.lowest = TRUE)",
  "cut(x, c(-Inf, 25, Inf))", "cut(x, c(-1, 25, Inf))", "cut(x, 4)", "cut(x, 7, right = FALSE)",
  "cut(x * 1000, 3)", "cut(x * 1000, 3, dig.lab = 6)", "cut(x / 1e6, 3)", "cut(x + 5000, 30)",
  "cut(x, c(-1, 50, 100), labels = c('low', 'high'))", "cut(x, 3, labels = FALSE)",
  "cut(x, 3, ordered_result = TRUE)", "cut(day, as.Date(c('1968-01-01', '1970-01-01', '1973-01-01')))",
  "lump(g, 1)", "lump(g, 2)", "lump(g, 5)", "lump(g, 9)",
  "as.numeric(ordered(g, c('f', 'e', 'd', 'c', 'b', 'a')))", "as.numeric(x > 25)",
  "as.numeric(day)", "as.numeric(day - as.Date('1970-03-01'))", "I(day >= '1970-03-01')",
  "year(day)", "month(day)", "weekday(day)", "weekday(day + 1)",
  "year(time)", "month(time)", "weekday(time)"
)
values <- lapply(setNames(terms, terms), function(term) {
  value <- eval(str2lang(term), scope)
  if (is.factor(value)) list(levels = I(levels(droplevels(value))), values = as.character(value))
  else list(values = as.numeric(value))
})
formulas <- c("y ~ day", "y ~ year(day) + month(day) + weekday(time)", "y ~ cut(x, 3) + lump(g, 2)")
fits <- lapply(setNames(formulas, formulas), function(f) unname(coef(lm(as.formula(f), scope))))
answers <- list(data = data, values = values, fits = fits, days = as.numeric(scope$time) / 86400)
jsonlite::write_json(answers, "conversions.json", dataframe = "columns", digits = NA, na = "null")
