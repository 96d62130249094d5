// Removes each guard behind SECURITY.md's promises from a copy of the source, and checks that its test then fails.
// With --find, only checks that each guard's text is still there.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const gate = 'unit/gate/gate';
const askOnce = 'unit/gate/ask-once';
const habits = 'unit/rules/habits';

/** Promise, guard, file from server/src, the guard's text, what replaces it, and the test. */
const guards = [
  [1, 'approval', 'core/gate/checks', 'unapprovedRefusal(grant) ??', '', gate],
  [1, 'this run', 'core/gate/checks', 'grant.run !== run.run', 'false', gate],
  [
    1,
    'the rule',
    'core/gate/checks',
    'decideByPolicy(policy, parsed)',
    "{ ...decideByPolicy(policy, parsed), verdict: 'allow', rules: [], action: parsed.action }",
    gate,
  ],
  [
    1,
    'another spelling of a preset',
    'channels/ssh/presets/match',
    'mayReadTheSame(bound, read)',
    'false',
    'unit/rules/other-spellings',
  ],
  [
    1,
    'a form without sudo',
    'channels/ssh/presets/match',
    'command.sudo === false',
    'false',
    'unit/rules/triage-programs',
  ],
  [1, 'a glob that climbs', 'channels/ssh/habits/expand', 'mayClimb(word)', 'false', habits],
  [1, 'a glob among files', 'channels/ssh/habits/paths', ' && isAmongFiles(it)', '', habits],
  [1, 'a glob under a mark', 'channels/ssh/habits/meanings', 'this.mayMatch(word)', 'false', habits],
  [1, 'habits in version 1', 'channels/ssh/rules/call', 'hasStdin)), inVersion1 }', 'hasStdin)) }', habits],
  [1, 'an unread body', 'channels/http/rules/parameters', '!body || ', '', 'unit/uploads/sending'],
  [1, 'an override in an upload', 'channels/http/index', '\n  uploadInspector,', '', 'unit/uploads/sending'],
  [
    1,
    "a route's conditions",
    'channels/http/rules/match',
    'unmetCondition(route.conditions, call)',
    'false',
    'unit/rules/service-presets',
  ],
  [
    1,
    "a preset's exceptions",
    'channels/http/rules/match',
    '!exceptionFor(route, call)',
    'true',
    'unit/rules/service-presets',
  ],
  [
    1,
    'a script beside a never mark',
    'channels/ssh/rules/matcher',
    '\n  hiddenFromMarks,',
    '',
    'unit/rules/catch-all',
  ],
  [
    1,
    'a second -n',
    'channels/ssh/rules/pattern',
    '!given.doubtful.has(name) && ',
    '',
    'unit/rules/kubectl-options',
  ],
  [1, 'dropped rules, when asked once', 'core/gate/outside', 'dropsCall(each, call)', 'false', askOnce],
  [
    1,
    'a script beside a never mark, when asked once',
    'core/gate/outside',
    "unnamed.verdict === 'refuse'",
    'false',
    'unit/rules/outside',
  ],
  [
    6,
    'an end that names an earlier id',
    'core/grants/endings',
    'this.context.state.grants.continuing(grant)',
    'grant',
    askOnce,
  ],
  [
    4,
    'a signature for added rules',
    'core/approvals/queue',
    'checkSigned(widerStatementFor(request, salt), approver, wider_signature)',
    'signed.approval',
    askOnce,
  ],
  [4, 'the limits that are left', 'core/grants/grants', 'carryOver(replaced, grant)', '', askOnce],
  [1, 'dropped rules', 'core/rules/policy', 'policy.dropped.length === 0', 'true', 'scenario/dropped-rules'],
  [
    2,
    'intent first',
    'core/gate/call-log',
    "await recorder.record({\n      kind: 'call_intent'",
    "await recorder.recordEventually({\n      kind: 'call_intent'",
    'unit/gate/intent',
  ],
  [
    2,
    'the journal at its path',
    'store/file/journal-file',
    'length !== Math.max(records, open.padded)',
    'false',
    'fault/replaced-files',
  ],
  [3, 'the scrubber', 'output/scrub', 'needles.flatMap((each) => each.find(text))', '[]', gate],
  [
    3,
    'a decoded copy first',
    'output/scanned-stream',
    '(check?.cleared ?? Infinity)',
    'Infinity',
    'scenario/streaming',
  ],
  [
    3,
    'holding back at a cut',
    'output/collector',
    'isCutShort ? this.scrub.endEarly() : this.scrub.end()',
    'this.scrub.end()',
    'scenario/streaming',
  ],
  [4, 'access by method', 'fronts/rpc/dispatch', 'session.admit(method.access);', '', 'scenario/access'],
  [
    4,
    'Review as the first button',
    '../../client/src/approvals/notifier',
    "['Review', ...(whole ? ['Approve'] : []), 'Deny']",
    "[...(whole ? ['Approve'] : []), 'Review', 'Deny']",
    'editor/commands',
  ],
  [5, 'the signature', 'core/approvals/queue', '!isStatementSigned(approval)', 'false', gate],
  [5, 'an upload in its order', 'store/spool', 'piece ${index}', 'piece', 'unit/uploads/sending'],
  [5, 'a single use', 'core/approvals/queue', 'this.held.delete(id);', '', gate],
  [
    5,
    'the approver at sending',
    'core/gate/checks',
    'checkApprover(state, permitted)',
    'undefined',
    'unit/gate/approvals',
  ],
  [
    5,
    'the policy at sending',
    'core/gate/checks',
    'permitted?.policy !== policy',
    '!permitted',
    'unit/gate/approvals',
  ],
  [6, 'the end check', 'core/gate/checks', 'endedRefusal(grant) ??', '', 'unit/grants/endings'],
  [
    6,
    'the clock that cannot be set',
    'core/grants/deadline',
    'deadline.uptime_ms - clock.uptime()',
    'Infinity',
    'unit/grants/time',
  ],
  [
    6,
    'the check at sending',
    'core/gate/gate',
    'stopped.refusal = this.checkAtSending(recorded);',
    '',
    'unit/grants/in-flight',
  ],
  [6, 'the markers at sending', 'core/gate/gate', 'this.parts.markers.obeyNew();', '', 'fault/markers'],
  [6, 'a failed projection', 'store/file/state', 'state.fault ??=', 'void', 'unit/ledger/failed-projection'],
  [7, 'the sync', 'store/file/journal-file', 'O_RDWR | syncingFlag()', 'O_RDWR', 'fault/ledger'],
  [7, 'whole commits', 'verify/walk', '!isCommitted(journal, line)', '!line.record', 'fault/commit'],
  [
    7,
    "the checkpoint's root",
    'verify/checkpoint-check',
    "return new Damage('rewritten', message, { seq });",
    '',
    'unit/verify/verify-ledger',
  ],
];

for (const [, , file, text] of guards) {
  const source = readFileSync(`server/src/${file}.ts`, 'utf8');
  if (!source.includes(text)) throw new Error(`${file} no longer has: ${text}`);
}
if (process.argv.includes('--find')) process.exit();

const copy = mkdtempSync(join(tmpdir(), 'curfew-guards-'));
process.on('exit', () => rmSync(copy, { recursive: true, force: true }));
const tracked = execFileSync('git', ['ls-files'], { encoding: 'utf8' }).trim().split('\n');
for (const path of tracked) cpSync(path, join(copy, path));
symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));

/** The number of tests that fail. A suite that cannot even be built or loaded shows nothing, and throws. */
function failures(test) {
  const run = (...words) => spawnSync(process.execPath, words, { cwd: copy, encoding: 'utf8' });
  const built = run('scripts/build.mjs');
  const { stdout, stderr } = run('node_modules/mocha/bin/mocha.js', '--bail', `test/${test}.test.ts`);
  const failed = /^\d+ passed, (\d+) failed/m.exec(stdout)?.[1];
  if (built.status !== 0 || failed === undefined) throw new Error(built.stderr + stdout + stderr);
  return Number(failed);
}

for (const test of new Set(guards.map((guard) => guard.at(-1)))) {
  if (failures(test) > 0) throw new Error(`${test} fails with every guard in place.`);
}
for (const [promise, name, file, text, replacement, test] of guards) {
  const path = join(copy, 'server/src', `${file}.ts`);
  const source = readFileSync(path, 'utf8');
  writeFileSync(path, source.replace(text, replacement));
  const noticed = failures(test) > 0;
  writeFileSync(path, source);
  console.log(
    `Promise ${promise}, without ${name}: ${test} ${noticed ? 'fails, as it should' : 'STILL PASSES'}`,
  );
  if (!noticed) process.exitCode = 1;
}
