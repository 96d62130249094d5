// Prints what @triage makes of labelled command lines: npx tsx scripts/triage-share.ts FILE…
import { judgeLines } from '../test/support/triage-lines';

for (const file of process.argv.slice(2)) {
  const { harmless, harmful } = judgeLines(file);
  const refused = harmless.filter(({ runs }) => !runs);
  const passed = harmful.filter(({ runs }) => runs);
  for (const { command, hint } of refused) console.log(`refused: ${JSON.stringify(command)}\n    ${hint}`);
  for (const { command } of passed) console.log(`HARMFUL, AND RUNS: ${JSON.stringify(command)}`);
  const running = harmless.length - refused.length;
  const share = Math.floor((running / harmless.length) * 1000) / 10;
  console.log(
    `${file}: ${running} of ${harmless.length} harmless lines run (${share}%), and ${passed.length} of ${harmful.length} harmful`,
  );
}
