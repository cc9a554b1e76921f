#include "analysis/spread.h"

void spread_merge(struct spread *all, const struct spread *part)
{
    if (!all->count || !part->count) {
        *all = all->count ? *all : *part;
        return;
    }
    double step = part->mean - all->mean;
    double weight = (double)part->count / (double)(all->count + part->count);
    all->squares += part->squares + step * step * (double)all->count * weight;
    all->mean += step * weight;
    all->count += part->count;
    all->least = part->least < all->least ? part->least : all->least;
    all->most = part->most > all->most ? part->most : all->most;
}

/* Newton's method, falling from above: loading libm for this would slow every start. */
static double square_root(double value)
{
    double root = value > 1 ? value : 1;
    for (;;) {
        double next = (root + value / root) / 2;
        if (!(next < root))
            return root;
        root = next;
    }
}

double spread_deviation(const struct spread *spread)
{
    if (spread->count < 2)
        return NAN;
    return spread->squares > 0 ? square_root(spread->squares / (double)(spread->count - 1)) : 0;
}
