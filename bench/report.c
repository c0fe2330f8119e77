#include "bench/report.h"

#include "bench/series.h"

#include <stdio.h>

enum {
    NUMBER_SIZE = 32
};

static json_t *fold_figure(const struct sample *samples, size_t count, size_t index)
{
    static const double fractions[] = {[FOLD_MEDIAN] = 0.5, [FOLD_LOWEST] = 0, [FOLD_HIGHEST] = 1};
    struct series series = {0};
    for (size_t i = 0; i < count; i++)
        series_add(&series, samples[i].figures[index].value);
    const double value = series_quantile(&series, fractions[samples[0].figures[index].fold]);
    series_free(&series);
    return json_real(value);
}

json_t *report_summarise(const struct bench_case *bench_case, struct load load,
                         const struct sample *samples, size_t count)
{
    struct series series = {0};
    json_t *runs = json_array();
    uint64_t confirmed = 0;
    for (size_t i = 0; i < count; i++) {
        series_add(&series, samples[i].value);
        json_array_append_new(runs, json_real(samples[i].value));
        confirmed += samples[i].confirmed;
    }
    json_t *figures = json_object();
    for (size_t i = 0; i < samples[0].figure_count; i++)
        json_object_set_new(figures, samples[0].figures[i].name, fold_figure(samples, count, i));

    const double median = series_quantile(&series, 0.5);
    const double lowest = series_quantile(&series, 0);
    const double highest = series_quantile(&series, 1);
    series_free(&series);
    return json_pack("{s:f, s:s, s:f, s:f, s:f, s:o, s:I, s:o, s:{s:I, s:I, s:I}}", //
                     "median", median, "unit", bench_case->unit, "min", lowest, "max", highest,
                     "spread", median > 0 ? (highest - lowest) / median : 0.0, "runs", runs,
                     "confirmed", (json_int_t)confirmed, "figures", figures, "load", "size",
                     (json_int_t)load.size, "senders", (json_int_t)load.senders, "actors",
                     (json_int_t)load.actors);
}

static const char *format_number(const json_t *number, char text[NUMBER_SIZE])
{
    const double value = json_number_value(number);
    if (value >= 1e6)
        snprintf(text, NUMBER_SIZE, "%.2f M", value / 1e6);
    else if (value >= 1e4)
        snprintf(text, NUMBER_SIZE, "%.1f k", value / 1e3);
    else
        snprintf(text, NUMBER_SIZE, value >= 100 ? "%.0f" : "%.3g", value);
    return text;
}

static void print_row(const char *name, json_t *summary)
{
    const char *error = json_string_value(json_object_get(summary, "error"));
    if (error) {
        printf("%-26s %s\n", name, error);
        return;
    }
    char text[NUMBER_SIZE];
    printf("%-26s %10s %-14s %5.0f %%", name,
           format_number(json_object_get(summary, "median"), text),
           json_string_value(json_object_get(summary, "unit")),
           100 * json_number_value(json_object_get(summary, "spread")));
    json_t *figures = json_object_get(summary, "figures");
    for (void *at = json_object_iter(figures); at; at = json_object_iter_next(figures, at))
        printf("  %s %s", json_object_iter_key(at),
               format_number(json_object_iter_value(at), text));
    putchar('\n');
}

void report_print_table(json_t *results)
{
    printf("%-26s %10s %-14s %7s\n", "case", "median", "unit", "spread");
    for (void *at = json_object_iter(results); at; at = json_object_iter_next(results, at))
        print_row(json_object_iter_key(at), json_object_iter_value(at));
}

void report_print_json(json_t *results)
{
    json_dumpf(results, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
    putchar('\n');
}
