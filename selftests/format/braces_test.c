// SPDX-License-Identifier: MIT
/* Rust's formats. What is expected of a valid one is what rustc 1.95 prints. */
#include <math.h>

#include "harness.h"
#include "sample.h"

#define RUST(format, ...) message(format, KTRACE_SCHEMA_BRACES, FIELDS(__VA_ARGS__))

TEST(integers)
{
	EXPECT_STREQ("255 ff 0xFF 00ff 0x00ff 0o377 0b11111111 +255 2.55e2",
		     RUST("{0} {0:x?} {0:#X} {0:04x?} {0:#06x} {0:#o} {0:#b} {0:+} {0:e}", U(255)));
	EXPECT_STREQ("-5 -0005 fffffffb fb fffffffffffffffb",
		     RUST("{0} {0:05} {0:x:i32} {0:x?:i8} {0:x}", I(-5)));
	EXPECT_STREQ("   7|7   |é7éé|0007", RUST("{0:4}|{0:<4}|{0:é^4}|{0:<04}", U(7)));
	EXPECT_STREQ("340282366920938463463374607431768211455 -1",
		     RUST("{0::u128} {0::i128}",
			  B("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff")));
	EXPECT_STREQ("0x10 0x0000000000000010", RUST("{0:p} {0:#?}", FIELD(POINTER, 16, NULL)));
}

TEST(reals)
{
	EXPECT_STREQ("1 1.0 1e0 1.00 +001", RUST("{0} {0:?} {0:e} {0:.2} {0:+04}", D(1)));
	EXPECT_STREQ("10000000000000000 1e16 0.00001 1e-5",
		     RUST("{0} {0:?} {1} {1:?}", D(1e16), D(1e-5)));
	EXPECT_STREQ("0.1 0.100000001", RUST("{0} {0:.9}", F(0.1)));
	EXPECT_STREQ("2 -0 NaN +inf",
		     RUST("{:.0} {} {:+} {:+}", D(2.5), D(-0.0), D(NAN), D(INFINITY)));
}

TEST(text_and_slices)
{
	EXPECT_STREQ("é\"b|\"é\\\"b\"|  é\"|é\"b ", RUST("{0}|{0:9?}|{0:>4.2}|{0:4}", S("é\"b")));
	EXPECT_STREQ("true  é '\\''",
		     RUST("{:5} {::char} {:?:char}", FIELD(BOOL, 1, NULL), U(0xe9), U('\'')));
	EXPECT_STREQ("[1, 171] [0001, 00ab] [\n    0x1,\n    0xAB,\n] []",
		     RUST("{0:?} {0:04x?} {0:#X?} {1:#?}", B("\1\xab"), B("")));
	EXPECT_STREQ("abc... abc", RUST("{0} {0:.3}", CUT("abc")));
}

TEST(arguments)
{
	EXPECT_STREQ("{2} 1 2 1", RUST("{{{b}}} {} {} {0}", U(1), U(2)));
	EXPECT_STREQ("1.50|  1.5| 1.50", RUST("{:.*}|{1:c$}|{b:2$.a$}", U(2), D(1.5), U(5)));
	EXPECT_STREQ("1 {} {zz} {0:q} {", RUST("{} {} {zz} {0:q} {", U(1)));
}

TEST_HARNESS_MAIN
