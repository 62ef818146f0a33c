/* LWLocks and spinlocks, for participants that take turns in one thread. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/s_lock.h"

#include "shim/internal.h"

#define MAX_HELD 64

/* Kept in a field that a real lock also sets up, to tell a lock that was never initialized. */
#define INITIALIZED 0x7B17

typedef struct Hold
{
	LWLock *lock;
	LWLockMode mode;
	int participant;
} Hold;

static Hold holds[MAX_HELD];
static size_t nholds;

void
shim_start_locks(void)
{
	nholds = 0;
}

size_t
shim_locks_held(bool exclusive_only)
{
	size_t count = 0;

	for (size_t i = 0; i < nholds; i++)
		count += holds[i].participant == shim.participant &&
				 (!exclusive_only || holds[i].mode == LW_EXCLUSIVE);
	return count;
}

void
shim_release_locks(void)
{
	for (size_t i = nholds; i-- > 0;)
		if (holds[i].participant == shim.participant)
			holds[i] = holds[--nholds];
}

void
LWLockInitialize(LWLock *lock, int tranche_id)
{
	(void) tranche_id;
	memset(lock, 0, sizeof *lock);
	lock->tranche = INITIALIZED;
}

static const Hold *
conflict(const LWLock *lock, LWLockMode mode)
{
	/* Another process may get its turn just before we get the lock. */
	tbmfuzz_tick();
	if (lock->tranche != INITIALIZED)
		shim_fault(FAULT_LOCK, "uninitialized",
				   "an LWLock was acquired without LWLockInitialize()");
	for (size_t i = 0; i < nholds; i++)
		if (holds[i].lock == lock && (mode == LW_EXCLUSIVE || holds[i].mode == LW_EXCLUSIVE))
			return &holds[i];
	return NULL;
}

static bool
take(LWLock *lock, LWLockMode mode)
{
	if (nholds == MAX_HELD)
		shim_fault(FAULT_LOCK, "many", "more than %d LWLocks are held at once", MAX_HELD);
	holds[nholds++] = (Hold){lock, mode, shim.participant};
	HOLD_INTERRUPTS();
	return true;
}

bool
LWLockAcquire(LWLock *lock, LWLockMode mode)
{
	const Hold *other = conflict(lock, mode);

	if (other)
		shim_fault(other->participant == shim.participant ? FAULT_LOCK : FAULT_BLOCKED, "deadlock",
				   "a process waits for an LWLock that it holds itself");
	return take(lock, mode);
}

bool
LWLockConditionalAcquire(LWLock *lock, LWLockMode mode)
{
	return !conflict(lock, mode) && take(lock, mode);
}

static Hold *
my_hold(const LWLock *lock)
{
	for (size_t i = 0; i < nholds; i++)
		if (holds[i].lock == lock && holds[i].participant == shim.participant)
			return &holds[i];
	return NULL;
}

void
LWLockRelease(LWLock *lock)
{
	Hold *hold = my_hold(lock);

	if (!hold)
		shim_fault(FAULT_LOCK, "not held", "an LWLock was released that is not held");
	/* The read lets a sanitizer see a lock whose memory is gone. */
	if (lock->tranche != INITIALIZED)
		shim_fault(FAULT_LOCK, "overwritten", "an LWLock was overwritten while held");
	*hold = holds[--nholds];
	/* An ERROR that the target caught has cleared the count. */
	InterruptHoldoffCount -= InterruptHoldoffCount > 0;
	tbmfuzz_tick();
}

bool
LWLockHeldByMe(LWLock *lock)
{
	return my_hold(lock) != NULL;
}

bool
LWLockHeldByMeInMode(LWLock *lock, LWLockMode mode)
{
	const Hold *hold = my_hold(lock);

	return hold && hold->mode == mode;
}

int /* NOLINTNEXTLINE(readability-non-const-parameter): PostgreSQL's signature */
s_lock(volatile slock_t *lock, const char *file, int line, const char *func)
{
	(void) lock;
	shim_fault(FAULT_BLOCKED, func, "a spinlock is stuck at %s:%d", file, line);
}
