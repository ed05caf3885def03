/* Every model but lease.pml uses these macros. */

#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define MIN(a, b) ((a) < (b) -> (a) : (b))

#define ANY(variable, least, most) \
  variable = least; do :: variable < most -> variable++ :: break od

/* A property is a variable, so that SPIN names the one that fails. With ONLY=no_id_repeats, for
   example, the search goes on past the failure of any other. */
#ifdef ONLY
#define MUST(hold, condition) hold = (condition); assert(ONLY); hold = true
#else
#define MUST(hold, condition) hold = (condition); assert(hold)
#endif

/* A search prints the name of a good outcome the first time that it gets there. The test asks for
   these lines, since a protocol that does nothing would also repeat nothing. */
#define REACHED(condition, outcome) \
  if \
  :: condition -> c_code { static int told; if (!told++) puts("reached " #outcome); } \
  :: else \
  fi

/* These are the numbers from `least` up to but not including `end`, as a set of bits. */
#define RANGE(least, end) ((least) < (end) -> (1 << (end)) - (1 << (least)) : 0)
