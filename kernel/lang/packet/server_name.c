// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/packet/server_name.h"

#define RECORD_HEADER	5
#define CLIENT_HELLO	1
#define SERVER_NAME	0		/* the extension's type, and that of a host's name in it */
#define HELLO_FIXED	34		/* the version and the random bytes */
#define MAX_REQUEST	65536		/* up to the end of its Host line */
#define MAX_METHOD	20

/* What is being read. */
enum state {
	HANDSHAKE_HEADER,
	SESSION_LEN,
	CIPHERS_LEN,
	COMPRESSION_LEN,
	EXTENSIONS_LEN,
	EXTENSION_HEADER,
	NAME_HEADER,
	NAME,

	METHOD,
	REQUEST_LINE,
	FIELD_NAME,
	OTHER_FIELD,
	HOST,
};

static u8 lower(u8 letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static enum pfq_name_result add_letter(struct pfq_name_parser *p, u8 letter)
{
	if (letter <= ' ' || p->len == sizeof(p->name))
		return PFQ_NAME_NONE;
	p->name[p->len++] = lower(letter);
	return PFQ_NAME_UNFINISHED;
}

static enum pfq_name_result end_name(struct pfq_name_parser *p)
{
	if (p->len && p->name[p->len - 1] == '.')
		p->len--;
	return p->len ? PFQ_NAME_FOUND : PFQ_NAME_NONE;
}

/* Moves on to a field of @size bytes, which is @skip bytes ahead. */
static enum pfq_name_result expect(struct pfq_name_parser *p, enum state state, u32 skip, u8 size)
{
	p->state = state;
	p->skip = skip;
	p->missing = size;
	p->field = 0;
	if (skip + size > p->left)
		return PFQ_NAME_NONE;
	p->left -= skip + size;
	return PFQ_NAME_UNFINISHED;
}

static enum pfq_name_result end_field(struct pfq_name_parser *p)
{
	u16 len = p->field;

	switch (p->state) {
	case HANDSHAKE_HEADER:
		p->left = p->field & 0xffffff;
		if (p->field >> 24 != CLIENT_HELLO || p->left > PFQ_MAX_HELLO)
			return PFQ_NAME_NONE;
		return expect(p, SESSION_LEN, HELLO_FIXED, 1);
	case SESSION_LEN:
		return expect(p, CIPHERS_LEN, len, 2);
	case CIPHERS_LEN:
		return expect(p, COMPRESSION_LEN, len, 1);
	case COMPRESSION_LEN:
		return expect(p, EXTENSIONS_LEN, len, 2);
	case EXTENSIONS_LEN:
		return expect(p, EXTENSION_HEADER, 0, 4);
	case EXTENSION_HEADER:
		return p->field >> 16 == SERVER_NAME ? expect(p, NAME_HEADER, 0, 5) :
						       expect(p, EXTENSION_HEADER, len, 4);
	case NAME_HEADER:
		if ((u8)(p->field >> 16) != SERVER_NAME || !len || len > sizeof(p->name))
			return PFQ_NAME_NONE;
		return expect(p, NAME, 0, len);
	default:
		return end_name(p);
	}
}

static enum pfq_name_result take_hello_byte(struct pfq_name_parser *p, u8 byte)
{
	if (p->state == NAME && add_letter(p, byte) == PFQ_NAME_NONE)
		return PFQ_NAME_NONE;
	p->field = p->field << 8 | byte;
	return --p->missing ? PFQ_NAME_UNFINISHED : end_field(p);
}

/* The type, the version and the length. No record of a handshake is empty. */
static bool take_header_byte(struct pfq_name_parser *p, u8 byte)
{
	p->record_left = p->record_left << 8 | byte;
	switch (++p->record_header) {
	case 1:
		return byte == PFQ_TLS_HANDSHAKE;
	case 2:
		return byte == 3;
	case RECORD_HEADER:
		return p->record_left;
	default:
		return true;
	}
}

/* A hello may be spread over several records. */
static enum pfq_name_result parse_tls(struct pfq_name_parser *p, const u8 *at, const u8 *end)
{
	enum pfq_name_result result = PFQ_NAME_UNFINISHED;

	while (at < end && result == PFQ_NAME_UNFINISHED) {
		u32 taken = 1;

		if (p->record_header < RECORD_HEADER) {
			if (!take_header_byte(p, *at++))
				return PFQ_NAME_NONE;
			continue;
		}
		if (p->skip) {
			taken = min_t(u32, p->skip, p->record_left);
			taken = min_t(size_t, taken, end - at);
			p->skip -= taken;
		} else {
			result = take_hello_byte(p, *at);
		}
		at += taken;
		p->record_left -= taken;
		if (!p->record_left)
			p->record_header = 0;
	}
	return result;
}

static enum pfq_name_result go_on(struct pfq_name_parser *p, enum state state, bool is_sound)
{
	p->state = state;
	p->field = 0;
	return is_sound ? PFQ_NAME_UNFINISHED : PFQ_NAME_NONE;
}

static enum pfq_name_result take_request_byte(struct pfq_name_parser *p, u8 byte)
{
	static const u64 version = 0x485454502f312e;	/* "HTTP/1." */
	static const char host[] = "host:";

	switch (p->state) {
	case METHOD:
		if (byte == ' ')
			return go_on(p, REQUEST_LINE, p->field >= strlen("GET"));
		return ((byte >= 'A' && byte <= 'Z') || byte == '-') && ++p->field <= MAX_METHOD ?
		       PFQ_NAME_UNFINISHED : PFQ_NAME_NONE;
	case REQUEST_LINE:
		if (byte < ' ')
			return go_on(p, byte == '\n' ? FIELD_NAME : OTHER_FIELD,
				     p->field >> 8 == version);
		p->field = p->field << 8 | byte;
		return PFQ_NAME_UNFINISHED;
	case FIELD_NAME:
		if (lower(byte) != host[p->field])
			return go_on(p, OTHER_FIELD, byte != '\r' && byte != '\n');
		return host[++p->field] ? PFQ_NAME_UNFINISHED : go_on(p, HOST, true);
	case OTHER_FIELD:
		return byte == '\n' ? go_on(p, FIELD_NAME, true) : PFQ_NAME_UNFINISHED;
	default:
		if (!p->len && (byte == ' ' || byte == '\t'))
			return PFQ_NAME_UNFINISHED;
		return byte <= ' ' || byte == ':' ? end_name(p) : add_letter(p, byte);
	}
}

static enum pfq_name_result parse_http(struct pfq_name_parser *p, const u8 *at, const u8 *end)
{
	enum pfq_name_result result = PFQ_NAME_UNFINISHED;

	for (; at < end && result == PFQ_NAME_UNFINISHED; at++)
		result = p->left-- ? take_request_byte(p, *at) : PFQ_NAME_NONE;
	return result;
}

void pfq_name_start(struct pfq_name_parser *parser, u8 first)
{
	memset(parser, 0, offsetof(struct pfq_name_parser, name));
	parser->left = MAX_REQUEST;
	if (first == PFQ_TLS_HANDSHAKE)
		expect(parser, HANDSHAKE_HEADER, 0, 4);
	else
		parser->state = METHOD;
}

enum pfq_name_result pfq_name_parse(struct pfq_name_parser *parser, const u8 *at, size_t len)
{
	return parser->state < METHOD ? parse_tls(parser, at, at + len) :
					parse_http(parser, at, at + len);
}
