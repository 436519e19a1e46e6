# Turn one row's samples into lines of the table. Exits with 1 if any is
# missing. A sample is: measure, unit, peer (empty for softhca), target, value.

function median(key,    sorted, i, j, n, value) {
	n = count[key]
	for (i = 1; i <= n; i++) {
		value = samples[key, i]
		for (j = i; j > 1 && sorted[j - 1] > value; j--)
			sorted[j] = sorted[j - 1]
		sorted[j] = value
	}
	return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
}

function shown(key) {
	if (key in broken)
		return "failed"
	return sprintf("%.3f %s", median(key), unit[key])
}

function verdict(value, goal,    part, met) {
	if (split(goal, part, " ") != 2)
		return ""
	if (part[1] == "<")
		met = value < part[2] + 0
	else if (part[1] == "<=")
		met = value <= part[2] + 0
	else
		met = value >= part[2] + 0
	return met ? "met" : "MISSED"
}

function line(what, figure, ratio, goal, result,    text) {
	text = sprintf("%-41s %12s %7s  %-9s %s", what, figure, ratio, goal,
		       result)
	sub(/ +$/, "", text)
	print text
}

function print_figure(key) {
	line(measure[key], shown(key), "",
	     target[key] == "" ? "" : target[key] " " unit[key],
	     key in broken ? "" : verdict(median(key), target[key]))
}

function print_peer(key,    own, ratio) {
	own = measure[key] SUBSEP ""
	if (key in broken || own in broken) {
		line("  " peer[key], shown(key))
		return
	}
	ratio = median(own) / median(key)
	line("  " peer[key], shown(key), sprintf("%.3fx", ratio),
	     target[key] == "" ? "" : target[key] "x",
	     verdict(ratio, target[key]))
}

BEGIN {
	FS = "\t"
	if (heading)
		line("softhca, and below it each peer", "median", "ratio",
		     "target")
}

{
	key = $1 SUBSEP $3
	if (!(key in count))
		order[++keys] = key
	measure[key] = $1
	unit[key] = $2
	peer[key] = $3
	target[key] = $4
	samples[key, ++count[key]] = $5 + 0
	if ($5 !~ /^-?[0-9][0-9.e+-]*$/)
		broken[key] = failed = 1
}

END {
	for (k = 1; k <= keys; k++) {
		if (peer[order[k]] == "")
			print_figure(order[k])
		else
			print_peer(order[k])
	}
	exit failed
}
