# Freezes lme4's, lmerTest's and glmmTMB's answers for mixed models: Rscript tests/reference/mixed.R
# Each case names its data and formula, so that the tests fit the same model from the JSON alone.
suppressPackageStartupMessages({
  library(lmerTest)
  library(glmmTMB)
})
invisible(Sys.setlocale("LC_COLLATE", "C"))

case <- function(data, formula, family = "gaussian", link = NULL, reml = family == "gaussian",
                 quadrature = 1, precision_weights = NULL) {
  list(data = strsplit(data, "::")[[1]], formula = formula, family = family, link = link,
       reml = reml, quadrature = quadrature, precision_weights = precision_weights)
}
herds <- "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)"
seizures <- "y ~ lbase * trt + lage + V4 + (1 | subject)"
bacteria <- "y ~ trt + week + (1 | ID)"
cases <- list(
  sleep = case("lme4::sleepstudy", "Reaction ~ Days + (Days | Subject)"),
  sleep_ml = case("lme4::sleepstudy", "Reaction ~ Days + (Days | Subject)", reml = FALSE),
  sleep_uncorrelated = case("lme4::sleepstudy", "Reaction ~ Days + (Days || Subject)"),
  dyestuff = case("lme4::Dyestuff", "Yield ~ 1 + (1 | Batch)"),
  dyestuff_singular = case("lme4::Dyestuff2", "Yield ~ 1 + (1 | Batch)"),
  penicillin = case("lme4::Penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)"),
  pastes = case("lme4::Pastes", "strength ~ 1 + (1 | batch/cask)"),
  cake = case("lme4::cake", "angle ~ recipe + temp + (1 | recipe:replicate)"),
  oats = case("nlme::Oats", "yield ~ nitro + Variety + (1 | Block/Variety)"),
  machines = case("nlme::Machines", "score ~ Machine + (0 + Machine | Worker)"),
  oxboys = case("nlme::Oxboys", "height ~ age + I(age^2) + (age + I(age^2) | Subject)"),
  pups_weighted = case("nlme::RatPupWeight", "weight ~ Treatment + sex + (1 | Litter)",
                       precision_weights = "Lsize"),
  early_singular = case("mlmRev::Early", "cog ~ age * trt + (age | id)"),
  exam = case("mlmRev::Exam", "normexam ~ standLRT + sex + schgend + (standLRT | school)"),
  scots = case("mlmRev::ScotsSec", "attain ~ verbal * sex + (1 | primary) + (1 | second)"),
  growth = case("mlmRev::egsingle", "math ~ year + (year | childid) + (year | schoolid)"),
  chemistry = case("mlmRev::Chem97", "score ~ gcsescore + gender + (1 | school) + (1 | lea)"),
  lectures = case("lme4::InstEval", paste(
    "y ~ service + factor(lectage) + factor(studage) + (1 | s) + (1 | d) + (1 | dept)")),
  herds = case("lme4::cbpp", herds, "binomial"),
  herds_quadrature = case("lme4::cbpp", herds, "binomial", quadrature = 25),
  herds_probit = case("lme4::cbpp", herds, "binomial", "probit"),
  herds_cloglog = case("lme4::cbpp", herds, "binomial", "cloglog"),
  herds_log = case("lme4::cbpp", herds, "binomial", "log"),
  bacteria = case("MASS::bacteria", bacteria, "binomial"),
  bacteria_quadrature = case("MASS::bacteria", bacteria, "binomial", quadrature = 25),
  aggression = case("lme4::VerbAgg", "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)",
                    "binomial"),
  contraception = case("mlmRev::Contraception",
                       "use ~ age + I(age^2) + urban + livch + (urban | district)", "binomial"),
  immunisation = case("mlmRev::guImmun", "immun ~ kid2p + rural + pcInd81 + (1 | comm/mom)",
                      "binomial"),
  ticks = case("lme4::grouseticks",
               "TICKS ~ factor(YEAR) + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)",
               "poisson"),
  melanoma = case("mlmRev::Mmmec", "deaths ~ uvb + offset(log(expected)) + (1 | nation/region)",
                  "poisson"),
  seizures = case("MASS::epil", seizures, "poisson"),
  seizures_quadrature = case("MASS::epil", seizures, "poisson", quadrature = 25),
  seizures_negative_binomial = case("MASS::epil", seizures, "negative_binomial"),
  ticks_negative_binomial = case("lme4::grouseticks",
                                 "TICKS ~ factor(YEAR) + cHEIGHT + (1 | LOCATION/BROOD)",
                                 "negative_binomial")
)

# As the data read from a CSV file: codes are numbers, and levels are in alphabetical order.
read_data <- function(name) {
  found <- get(data(list = name[2], package = name[1], envir = environment()))
  as.data.frame(lapply(found, function(x) type.convert(as.character(x), as.is = FALSE)))
}

covariances <- function(blocks) unname(lapply(blocks, function(block) I(c(block))))

# lme4 drops the saturated model's log likelihood under quadrature.
saturated <- function(fit) {
  y <- getME(fit, "y")
  trials <- weights(fit)
  if (family(fit)$family == "poisson") return(sum(dpois(y, y, log = TRUE)))
  sum(dbinom(round(trials * y), trials, y, log = TRUE))
}

from_lme4 <- function(fit, case) {
  effects <- as.data.frame(ranef(fit))
  first <- effects[effects$grpvar == effects$grpvar[1] & effects$term == effects$term[1], ]
  answer <- list(
    log_likelihood = c(logLik(fit)) + if (case$quadrature > 1) saturated(fit) else 0,
    estimates = I(unname(fixef(fit))), std_errors = I(unname(sqrt(diag(as.matrix(vcov(fit)))))),
    covariances = covariances(VarCorr(fit)), sigma = sigma(fit), singular = isSingular(fit),
    # Of the first column of the first term, in rising order.
    modes = I(head(sort(first$condval), 5)),
    mode_errors = I(head(first$condsd[order(first$condval)], 5)))
  if (case$family != "gaussian") return(answer)
  slopes <- diag(length(fixef(fit)))[-1, , drop = FALSE]
  c(answer, list(df = I(unname(coef(summary(fit))[, "df"])),
                 joint_df = if (nrow(slopes)) contestMD(fit, slopes)$DenDF))
}

from_tmb <- function(fit, case) {
  list(log_likelihood = c(logLik(fit)), estimates = I(unname(fixef(fit)$cond)),
       std_errors = I(unname(sqrt(diag(vcov(fit)$cond)))),
       covariances = covariances(VarCorr(fit)$cond),
       theta = if (case$family == "negative_binomial") sigma(fit))
}

answer <- function(case) {
  data <- read_data(case$data)
  formula <- as.formula(case$formula)
  environment(formula) <- environment()
  parts <- lme4::glFormula(formula, data, family = poisson)
  terms <- parts$reTrms$cnms
  case$columns <- I(colnames(parts$X))
  case$terms <- unname(Map(function(group, columns) list(group = group, columns = I(columns)),
                           names(terms), terms))
  if (case$family == "gaussian") {
    precision <- if (!is.null(case$precision_weights)) data[[case$precision_weights]]
    control <- lmerControl(optimizer = "bobyqa")
    fit <- lmer(formula, data, REML = case$reml, weights = precision, control = control)
    return(c(case, list(lme4 = from_lme4(fit, case))))
  }
  family <- do.call(sub("negative_binomial", "nbinom2", case$family), as.list(case$link))
  # By default glmer stops its inner iteration early, which moves its likelihood by up to 1e-3.
  control <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12)
  if (case$family != "negative_binomial") {
    fit <- glmer(formula, data, family, nAGQ = case$quadrature, control = control)
    case$lme4 <- from_lme4(fit, case)
  }
  if (case$quadrature == 1) {
    # glmmTMB keeps the formula's order of terms, so it is given lme4's.
    bars <- sprintf("(%s)", names(parts$reTrms$Ztlist))
    ordered <- as.formula(paste(c(deparse1(lme4::nobars(formula)), bars), collapse = " + "))
    groups <- unique(unlist(strsplit(names(terms), ":")))
    data[groups] <- lapply(data[groups], factor)
    start <- if (identical(case$link, "log")) list(beta = fixef(fit), theta = -1)
    case$glmmTMB <- from_tmb(glmmTMB(ordered, data, family, start = start), case)
  }
  case
}

lines <- vapply(cases, function(case) {
  jsonlite::toJSON(answer(case), auto_unbox = TRUE, digits = I(11), null = "null")
}, "")
writeLines(c("{", paste0('"', names(cases), '": ', lines, collapse = ",\n"), "}"),
           "tests/reference/mixed.json")
