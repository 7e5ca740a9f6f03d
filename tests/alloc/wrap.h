/* Stands between the library and every allocator that it calls. */
#ifndef CRK_TESTS_ALLOC_WRAP_H
#define CRK_TESTS_ALLOC_WRAP_H

/* Restarts the count of allocations, and makes number `index` fail; none for a negative one. */
void fail_allocation(int index);

/* Asked for since then. */
int allocations_tried(void);

/* Made and not yet freed, since the program began. */
int allocations_live(void);

#endif
