# A stub for every agent of a workflow. Call N of a step sources $WORK/on/STEP.N, or else
# $WORK/on/STEP. The step name of the policy's reviewer is "reviewer".
step=${SENTINEL_STEP:-reviewer}
cat >"$WORK/in-$step.json"
echo "$step" >>"$WORK/calls"
n=$(grep -c "^$step\$" "$WORK/calls")

# say VERDICT [RULE SEVERITY MESSAGE] prints the response and exits.
say() {
	finding=${2:+"{\"rule\":\"$2\",\"severity\":\"$3\",\"path\":\"work.txt\",\"line\":1,\"message\":\"$4\"}"}
	resolved=$(grep -o '"id":"[0-9a-f]*"' "$WORK/in-$step.json" | cut -d: -f2 | paste -sd, -)
	echo "{\"verdict\":\"$1\",\"summary\":\"call $n\",\"cost\":0.25,\"findings\":[$finding],\"resolved\":[$resolved]}"
	exit
}

[ "$step" != build ] || echo "build $n" >>work.txt
for script in "$WORK/on/$step.$n" "$WORK/on/$step"; do
	if [ -f "$script" ]; then
		. "$script"
		break
	fi
done
[ "$step" != versioning ] || say approved minor info 'It adds a file.'
say approved
