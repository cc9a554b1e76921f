/* Flame graphs as nested boxes. A click gives a box the focus, and the style sheet does the
 * zooming. */
#include <stdlib.h>
#include <string.h>

#include "report/html/page.h"
#include "report/stacks.h"
#include "report/text.h"

#define MOST_FRAMES 3000
#define LEAST_PART 0.0005
#define SHADES 5

static const char style[] =
    "<style>.flame{overflow-x:hidden;font-size:11px;line-height:17px;color:#1b1f24;cursor:pointer}"
    "\n"
    "@media screen{.flame{max-height:600px;overflow-y:auto}}\n"
    ".flame div{display:flex;flex-wrap:wrap;align-content:flex-start;min-width:0;outline:none}\n"
    ".flame span{width:100%;height:17px;text-indent:3px;overflow:hidden;white-space:nowrap;"
    "text-overflow:ellipsis;background:#d5d9df;box-shadow:inset -1px -1px var(--bg)}\n"
    ".flame .f0{background:#f6c85f}.flame .f1{background:#f4b066}.flame .f2{background:#f29c74}"
    ".flame .f3{background:#f8d98a}.flame .f4{background:#eebb8c}\n"
    ".flame span:hover{filter:brightness(.9)}.flame :focus>span{font-weight:600}\n"
    ".flame div:focus-within{width:100%!important}\n"
    ".flame div:has(>div:focus-within)>div:not(:focus-within){display:none}</style>\n";

struct flame {
    FILE *out;
    const struct stack_row *rows;
    size_t count;
    bool by_energy;
    enum basis basis;
    uint64_t whole;
};

static uint64_t weight_of(const struct flame *flame, struct stack_weight weight)
{
    return flame->by_energy ? weight.uj : weight.cpu_us;
}

static const char *show(const struct flame *flame, uint64_t weight, char text[UNITS_TEXT + 1])
{
    char amount[UNITS_TEXT];
    (flame->by_energy ? units_energy : units_duration)(amount, (double)weight / 1e6);
    snprintf(text, UNITS_TEXT + 1, "%s%s",
             flame->by_energy ? text_mark((struct energy){0, flame->basis}) : "", amount);
    return text;
}

static void open_box(const struct flame *flame, const char *name, bool is_function, uint64_t weight,
                     uint64_t parent_weight)
{
    char amount[UNITS_TEXT + 1];
    /* Rounded down, so that a row never overflows its parent. */
    unsigned width = (unsigned)((double)weight / (double)parent_weight * 1e5);
    fprintf(flame->out, "<div tabindex=\"-1\" style=\"width:%u.%03u%%\"><span", width / 1000,
            width % 1000);
    if (is_function)
        fprintf(flame->out, " class=\"f%u\"", (unsigned)((text_hash(0, name) >> 16) % SHADES));
    fputs(" title=\"", flame->out);
    html_textf(flame->out, "%s: %s, %.1f%%", name, show(flame, weight, amount),
               100 * (double)weight / (double)flame->whole);
    fputs("\">", flame->out);
    html_text(flame->out, name);
    fputs("</span>", flame->out);
}

static void draw_boxes(const struct flame *flame)
{
    uint32_t open = 0;
    open_box(flame, "all", false, flame->whole, flame->whole);
    for (const struct stack_row *row = flame->rows; row < flame->rows + flame->count; row++) {
        uint64_t weight = weight_of(flame, row->total);
        if ((double)weight < LEAST_PART * (double)flame->whole) /* and so are all below it */
            continue;
        for (; open > row->depth; open--)
            fputs("</div>", flame->out);
        open_box(flame, row->name, row->depth && row->name[0] != '[', weight,
                 row->parent_row ? weight_of(flame, flame->rows[row->parent_row - 1].total)
                                 : flame->whole);
        open++;
    }
    for (open++; open; open--)
        fputs("</div>", flame->out);
}

static void draw(const struct flame *flame)
{
    char amount[UNITS_TEXT + 1];
    if (!flame->whole)
        return;
    html_figure_begin(flame->out);
    fprintf(flame->out, "<h3>By %s</h3><div class=\"flame\">",
            flame->by_energy ? "energy" : "CPU time");
    draw_boxes(flame);
    fputs("</div>\n", flame->out);
    html_figure_end(
        flame->out,
        "Each process has below it the functions that it called, as wide as their part "
        "of the %s of %s. The order from left to right is that of the names. Click a box to "
        "widen it, and the top one to go back.",
        show(flame, flame->whole, amount), flame->by_energy ? "energy" : "CPU time");
}

void stacks_write_html(const struct stack_tree *tree, FILE *out)
{
    if (!tree)
        return;
    html_section_begin(out, "Call stacks");
    struct stack_tree *pruned = stack_tree_prune(tree, MOST_FRAMES, SIZE_MAX);
    struct stack_weight whole = stack_tree_total(tree);
    struct stack_row *rows = NULL;
    size_t count;
    stacks_print(tree, MARKUP_HTML, out);
    if (pruned && stack_tree_rows(pruned, &rows, &count) == 0) {
        fputs(style, out);
        draw(&(struct flame){out, rows, count, false, tree->facts.basis, whole.cpu_us});
        draw(&(struct flame){out, rows, count, true, tree->facts.basis, whole.uj});
    }
    html_section_end(out);
    free(rows);
    stack_tree_destroy(pruned);
}
