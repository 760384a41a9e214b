# Each job as a user of an R peer would script it: JOB ARGUMENTS...
arguments <- commandArgs(TRUE)
read <- function(path) data.table::fread(path, stringsAsFactors = TRUE, data.table = FALSE)

jobs <- list(
  # mlbench's tables are from the UCI Machine Learning Repository; diamonds is ggplot2's;
  # flights and weather are nycflights13's.
  export = function(name) {
    where <- list(
      iris = c("iris", "datasets", "Species"), satellite = c("Satellite", "mlbench", "classes"),
      letter = c("LetterRecognition", "mlbench", "lettr"), shuttle = c("Shuttle", "mlbench", "Class"),
      diamonds = c("diamonds", "ggplot2", "price"), flights = c("flights", "nycflights13", "arr_delay"),
      weather = c("weather", "nycflights13", "origin")
    )[[name]]
    table <- as.data.frame(get(data(list = where[1], package = where[2])))
    if (name == "flights") table <- na.omit(table[c(
      "month", "day", "sched_dep_time", "sched_arr_time", "dep_delay", "carrier", "flight", "origin", "dest",
      "distance", "arr_delay"
    )])[seq(1, by = 3, length.out = 1e5), ]
    if (name == "weather") table <- table[!is.na(table$temp), setdiff(names(table), c("year", "time_hour"))]
    names(table)[names(table) == where[3]] <- "y"
    data.table::fwrite(table, paste0(name, ".csv"))
  },
  fit = function(peer, path, trees) {
    table <- read(path)
    p <- ncol(table) - 1
    model <- ranger::ranger(
      x = table[names(table) != "y"], y = table$y, num.trees = as.integer(trees), verbose = FALSE,
      mtry = if (is.factor(table$y)) floor(sqrt(p)) else max(p %/% 3, 1),
      respect.unordered.factors = "order", num.threads = parallel::detectCores()
    )
    saveRDS(model, "ranger.model", compress = FALSE)
  },
  predict = function(peer, path) {
    loadNamespace("ranger")
    found <- predict(readRDS("ranger.model"), read(path), num.threads = parallel::detectCores(), verbose = FALSE)
    data.table::fwrite(list(prediction = found$predictions), "predictions.csv")
  },
  rpart = function(path) rpart::printcp(rpart::rpart(y ~ ., read(path))),
  iml = function(path) {
    loadNamespace("ranger")
    table <- read(path)
    score <- function(model, newdata) predict(model, newdata, verbose = FALSE)$predictions
    predictor <- iml::Predictor$new(readRDS("ranger.model"), table[names(table) != "y"], predict.function = score)
    print(iml::Interaction$new(predictor)$results)
  }
)
invisible(do.call(jobs[[arguments[1]]], as.list(arguments[-1])))
