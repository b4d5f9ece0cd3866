// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/window.h"

#include "lang/state/bucket.h"

static u64 tick_at(const struct pfq_map *map, u64 now)
{
	return now / (map->spec.idle_ms * (PFQ_NS_PER_MS / PFQ_WINDOW_TICKS));
}

static void restart(struct pfq_window *window, u64 *value, u64 tick)
{
	*window = (struct pfq_window){ .tick = tick };
	*value = 0;
}

/* A time that is too early, as on another CPU or in a file, counts as the entry's latest. */
static inline void advance(struct pfq_window *window, u64 *value, u64 tick)
{
	if (likely(tick <= window->tick))
		return;
	if (tick - window->tick >= PFQ_WINDOW_TICKS)
		restart(window, value, tick);
	while (window->tick < tick) {
		u64 *oldest = &window->added[++window->tick % PFQ_WINDOW_TICKS];

		*value -= *oldest;
		*oldest = 0;
	}
}

void pfq_window_advance(const struct pfq_map *map, struct pfq_window *window, u64 *value, u64 now)
{
	advance(window, value, tick_at(map, now));
}

static void subtract(struct pfq_window *window, u64 *value, u64 amount)
{
	unsigned int i;

	for (i = 1; i <= PFQ_WINDOW_TICKS && amount; i++) {
		u64 *added = &window->added[(window->tick + i) % PFQ_WINDOW_TICKS];
		u64 taken = min(*added, amount);

		*added -= taken;
		*value -= taken;
		amount -= taken;
	}
}

static u64 update(const struct pfq_map *map, struct pfq_map_request *r, enum pfq_map_op op,
		  u64 operand, u64 tick, u64 now)
{
	bool replaces = op == PFQ_MAP_OP_SET || op == PFQ_MAP_OP_SWAP;
	bool adds = replaces ? operand : (s64)operand > 0;
	enum pfq_found found = pfq_map_hold(map, r, adds, now);
	struct pfq_window *window;
	u64 *value, result;

	if (found == PFQ_MAP_ABSENT)
		return 0;
	window = pfq_map_extra(map, pfq_map_held(r));
	value = &r->cell->value;
	if (unlikely(found == PFQ_MAP_NEW))
		restart(window, value, tick);
	advance(window, value, tick);
	result = *value;
	if (unlikely(replaces))
		restart(window, value, window->tick);
	if (likely(adds)) {
		window->added[window->tick % PFQ_WINDOW_TICKS] += operand;
		*value += operand;
		pfq_map_renew(r->deadline, now + map->lifetime);
	} else {
		subtract(window, value, -operand);
	}
	if (likely(op != PFQ_MAP_OP_SWAP))
		result = *value;
	if (unlikely(!*value))
		pfq_map_remove(pfq_map_held(r));
	pfq_map_release(r);
	return result;
}

void pfq_window_update_all(const struct pfq_map *map, struct pfq_map_request *r,
			   const struct pfq_map_request *end, enum pfq_map_op op,
			   const u64 *operand, u64 now)
{
	u64 tick = tick_at(map, now);

	pfq_map_guess_all(r, end);
	for (; r < end; r++)
		*r->value = update(map, r, op, operand ? *operand : *r->value, tick, now);
}
