/* SPDX-License-Identifier: MIT */
/*
 * One ring, its writers and a reader. Writers take turns, as rseq makes them on one CPU, so one
 * process stands for all. Its sequence may be aborted after any store, and the next attempt may be
 * another writer's, with another size.
 *
 * A record's every word holds its number, from 1, and its size; an attempt that will be aborted
 * writes JUNK. The reader asserts that it takes whole records, in order, and that
 * read + lost = written.
 */
#define BLOCKS 3
#define WORDS 2 /* in a block; a record has 1 or 2 */
#define RECORDS 6
#define JUNK 255
#ifndef MARGIN
#define MARGIN 2
#endif

/* The commit word, which is loaded and stored in one step. */
byte head_block, head_used, head_count;

byte before[BLOCKS], closed_used[BLOCKS], closed_count[BLOCKS];
byte data[BLOCKS * WORDS];
byte written;
bool finished;

#define word(number, size) ((number) * 2 + (size) - 1)
#define slot(block) ((block) % BLOCKS)

/* A doomed attempt stops before any of its stores, or before its commit. */
inline may_abort()
{
	if
	:: doomed -> goto again
	:: skip
	fi
}

active proctype writer()
{
	byte block, used, count, size;
	bool doomed;

again:
	atomic {
		block = head_block; used = head_used; count = head_count;
		if
		:: written == RECORDS -> finished = true; goto done
		:: else
		fi;
		if :: size = 1 :: size = 2 fi;
		if :: doomed = true :: doomed = false fi
	}
	if
	:: used + size > WORDS ->
		atomic { closed_used[slot(block)] = used; closed_count[slot(block)] = count; may_abort() }
		atomic {
			before[slot(block + 1)] = before[slot(block)] + count;
			block++; used = 0; count = 0;
			may_abort()
		}
	:: else
	fi;
	atomic { data[slot(block) * WORDS + used] = (doomed -> JUNK : word(written + 1, size)); may_abort() }
	if
	:: size == 2 -> data[slot(block) * WORDS + used + 1] = (doomed -> JUNK : word(written + 1, size))
	:: else
	fi;
	atomic {
		if
		:: doomed
		:: else ->
			head_block = block; head_used = used + size; head_count = count + 1;
			written++
		fi;
		goto again
	}
done:
}

active proctype reader()
{
	byte block, at; /* the cursor */
	byte seen; /* records read or lost */
	byte open, used, count, first;
	byte copy[WORDS];
	bool last;

again:
	atomic {
		open = head_block; used = head_used; count = head_count; last = finished;
		if
		:: open - block > BLOCKS - MARGIN -> block = open - (BLOCKS - MARGIN); at = 0
		:: else
		fi
	}
	/* Only the commit word says that a block is closed. */
	if
	:: block < open -> atomic { used = closed_used[slot(block)]; count = closed_count[slot(block)] }
	:: else
	fi;
	first = before[slot(block)];
	copy[0] = data[slot(block) * WORDS];
	copy[1] = data[slot(block) * WORDS + 1];
	atomic {
		if
		:: head_block - block <= BLOCKS - MARGIN ->
			if
			:: at == 0 -> assert(first >= seen); seen = first
			:: else
			fi;
			do
			:: at < used ->
				seen++;
				assert(copy[at] / 2 == seen);
				assert(copy[at] % 2 == 0 || (at + 1 < used && copy[at + 1] == copy[at]));
				at = at + 1 + copy[at] % 2
			:: else -> break
			od;
			assert(seen == first + count);
			if
			:: block < open -> block++; at = 0
			:: else ->
				if
				:: last -> assert(seen == RECORDS); goto done
				:: else
				fi
			fi
		:: else
		fi;
		open = 0; used = 0; count = 0; first = 0; copy[0] = 0; copy[1] = 0;
		goto again
	}
done:
}
