/* What orders one thread after another, besides the steps of engine/base/races.h. */
#ifndef HANGAR_RACES_EDGES_H
#define HANGAR_RACES_EDGES_H

/* The calling thread enters or leaves its outermost instrumented function. */
void edges_enter_engine(void);
void edges_leave_engine(void);

/* `order` is a memory_order. Call the first before a store, and the second after a load. */
void edges_before_atomic(const volatile void *address, int order);
void edges_after_atomic(const volatile void *address, int order);

#endif
