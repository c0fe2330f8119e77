#include "cmd/common/flags.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERAND = 1, /* what getopt_long returns for one, given "-" */
    FIRST_FLAG = 256,
    HELP_COLUMN = 26
};

static void print_flag(const struct flag *flag)
{
    int used =
        printf("  --%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
    if (used + 2 > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - used, "", flag->help);
}

static int print_help(const struct usage *usage)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", usage->command,
           usage->operands ? usage->operands : "[OPTION...]", usage->about);
    for (size_t i = 0; usage->flags[i]; i++)
        print_flag(usage->flags[i]);
    print_flag(&(struct flag){"help", NULL, "show this help"});
    return EXIT_SUCCESS;
}

int flags_refuse(const struct usage *usage, const struct fault *fault)
{
    fault_report(fault, EXIT_USAGE);
    fprintf(stderr, "Try '%s --help'.\n", usage->command);
    return EXIT_USAGE;
}

struct parse {
    const struct usage *usage;
    flag_handler *handle;
    void *context;
    const char **operands;
    size_t operand_count;
    struct fault fault;
};

static bool take_operand(struct parse *parse, const char *operand)
{
    if (parse->operand_count == parse->usage->most_operands)
        return fault_set(&parse->fault, COVEY_INVALID_ARGUMENT, "unexpected argument '%s'",
                         operand);
    parse->operands[parse->operand_count++] = operand;
    return true;
}

static bool take(struct parse *parse, int found, const char *argument)
{
    struct fault *fault = &parse->fault;
    if (found == OPERAND)
        return take_operand(parse, optarg);
    if (found == ':')
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "%s needs a value", argument);
    if (found < FIRST_FLAG && optopt >= FIRST_FLAG)
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "--%s takes no value",
                         parse->usage->flags[optopt - FIRST_FLAG]->name);
    if (found < FIRST_FLAG)
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "unknown option '%.*s'",
                         (int)strcspn(argument, "="), argument);
    const struct flag *flag = parse->usage->flags[found - FIRST_FLAG];
    return parse->handle(parse->context, flag, optarg, fault) ||
           fault_within(fault, "--%s", flag->name);
}

int flags_parse(const struct usage *usage, int argc, char **argv, flag_handler *handle,
                void *context, const char **operands)
{
    struct option options[FLAGS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; usage->flags[i]; i++)
        options[i + 1] = (struct option){usage->flags[i]->name,
                                         usage->flags[i]->value ? required_argument : no_argument,
                                         NULL, FIRST_FLAG + i};
    for (size_t i = 0; i < usage->most_operands; i++)
        operands[i] = NULL;

    struct parse parse = {
        .usage = usage, .handle = handle, .context = context, .operands = operands};
    for (;;) {
        const char *argument = optind < argc ? argv[optind] : "";
        const int found = getopt_long(argc, argv, "-:h", options, NULL);
        if (found == -1)
            break;
        if (found == 'h')
            return print_help(usage);
        if (!take(&parse, found, argument))
            return flags_refuse(usage, &parse.fault);
    }
    for (; optind < argc; optind++)
        if (!take_operand(&parse, argv[optind]))
            return flags_refuse(usage, &parse.fault);
    if (parse.operand_count >= usage->least_operands)
        return FLAGS_PARSED;
    fault_set(&parse.fault, COVEY_INVALID_ARGUMENT, "too few arguments: %s %s", usage->command,
              usage->operands);
    return flags_refuse(usage, &parse.fault);
}

struct collection {
    const struct usage *usage;
    const char **values;
};

static bool collect(void *context, const struct flag *flag, const char *value, struct fault *fault)
{
    (void)fault;
    const struct collection *collection = context;
    for (size_t i = 0; collection->usage->flags[i]; i++)
        if (collection->usage->flags[i] == flag)
            collection->values[i] = value ? value : "";
    return true;
}

int flags_collect(const struct usage *usage, int argc, char **argv, const char *values[FLAGS_MAX])
{
    for (size_t i = 0; i < FLAGS_MAX; i++)
        values[i] = NULL;
    return flags_parse(usage, argc, argv, collect, &(struct collection){usage, values}, NULL);
}
