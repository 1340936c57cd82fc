# SPDX-License-Identifier: MIT
#
# Turns a public header into its manual page. The opening comment introduces it,
# and each paragraph after that is shown as its code, with its comment below.
#
#	awk -v page=NAME -v summary=TEXT -v include=HEADER -v version=N -f header.awk FILE

function escape(text)
{
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return text ~ /^[.']/ ? "\\&" text : text
}

# In comments, @name is an argument or a field.
function prose(text)
{
	text = escape(text)
	while (match(text, /@[a-z_]+/))
		text = substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART + 1, RLENGTH - 1) \
			"\\fP" substr(text, RSTART + RLENGTH)
	return text == "" ? ".sp\n" : text "\n"
}

function untab(text,	at)
{
	while ((at = index(text, "\t")))
		text = substr(text, 1, at - 1) sprintf("%" (8 - (at - 1) % 8) "s", "") \
			substr(text, at + 1)
	return text
}

function flush()
{
	if (intro == "")
		intro = comment
	else if (code != "")
		body = body ".PP\n.EX\n" code ".EE\n" (comment == "" ? "" : ".RS 4\n" comment ".RE\n")
	else if (comment != "")
		body = body ".PP\n" comment
	code = comment = ""
}

/SPDX|^#(ifndef|ifdef|endif|undef|include)|^#define GMPUSER|^extern "C"|^}$/ { next }
/^$/ { flush(); next }
/^{$/ { while ($0 != "}") getline; next }

/^(\/\*| \*)/ {
	if (code != "")
		flush()
	text = $0
	sub(/ ?\*\/$/, "", text)
	sub(/^(\/\*| \*) ?/, "", text)
	if (text != "" || $0 == " *")
		comment = comment prose(text)
	next
}

{
	if (/^[a-z]/ && match($0, /gmp_[a-z0-9_]+\(/))
		names = names (names == "" ? "" : ",\n") substr($0, RSTART, RLENGTH - 1)
	if (sub(/^static inline /, ""))
		$0 = $0 ";"
	code = code escape(untab($0)) "\n"
}

END {
	flush()
	print ".nr HY 0\n.TH " toupper(escape(page)) " 3 \"\" \"gmpsched " version "\""
	print ".nh\n.ad l\n.SH NAME\n" (names == "" ? page : names) " \\- " summary
	print ".SH SYNOPSIS\n.B #include <" include ">\n.PP\nBuild with"
	print ".BR \"pkg\\-config \\-\\-cflags \\-\\-libs gmpuser\" ."
	printf ".SH DESCRIPTION\n%s%s", intro, body
	print ".SH SEE ALSO\n.BR gmpuser (7),\n.BR gmpsched (4)"
}
