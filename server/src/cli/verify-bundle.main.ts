import { readFile, stat } from 'node:fs/promises';
import { CurfewError, invalid, messageOf } from '../protocol/errors';
import { plural } from '../words/text';
import { largestBundle } from '../verify/bundle/format';
import type { Completeness } from '../verify/bundle/grants';
import { type Findings, type Outside, verifyBundle } from '../verify/bundle/verify-bundle';

const completeness: Record<Completeness, string> = {
  complete: 'complete: it has every record that its closure commits to',
  partly_erased: 'not complete: retention has erased some of its records, so a left-out one would not show',
  partial: 'not complete: the case or the list of calls covers only some of its records',
  no_closure: 'not closed, so a left-out record would not show',
  unproved: 'not proved: some of its records lie past the last good checkpoint of an earlier ledger',
};

/** The result, and the lines that say what was found. */
export async function verifyBundleFile(path: string, outside: Outside) {
  if ((await stat(path)).size > largestBundle) {
    throw new CurfewError(
      'too_large',
      `${path} is larger than any bundle.`,
      'Name a bundle, or a ledger’s folder.',
    );
  }
  const file = await readFile(path).catch((error: unknown) => {
    throw invalid(`Cannot read ${path}: ${messageOf(error)}`, 'Check the path.');
  });
  const result = await verifyBundle(file, outside);
  return { result, findings: result.bundle ? findingLines(result.bundle) : [] };
}

function findingLines(findings: Findings): string[] {
  const { selection, exported_by, exported_at, first_key, approvals, grants, checkpoints } = findings;
  const chosen = Object.entries(selection).map(([name, value]) =>
    Array.isArray(value) ? plural(value.length, 'call') : `${name} ${String(value)}`,
  );
  return [
    `bundle: ${chosen.join(' ')}, exported by ${exported_by} at ${exported_at}`,
    ...(findings.incomplete ?? []).map((gap) => `incomplete: ${gap}`),
    ...(findings.notes ?? []).map((note) => `note: ${note}`),
    ...(findings.earlier_ledgers ?? []).map(({ ledger, proved, unproved }) => {
      const rest = `, and ${unproved} past its last good checkpoint, for which there is only the exporting broker’s word`;
      return `earlier_ledger: ${ledger}, ${plural(proved, 'record')} proved${unproved > 0 ? rest : ''}`;
    }),
    ...grants.map(
      (each) => `grant: ${each.grant}, ${plural(each.records, 'record')}, ${completeness[each.completeness]}`,
    ),
    ...approvals.map(({ request, decision, approver, key, outside_rules, widened_for }) =>
      key === null
        ? `approval: ${request} allowed by a role, with no signature`
        : `approval: ${request} ${decision === 'approve' ? 'approved' : 'denied'} by ${approver}, signed by the enrolled key ${key}` +
          (outside_rules ? '; the call was outside its grant’s rules' : '') +
          (widened_for ? `; it added rules for the call ${widened_for}` : ''),
    ),
    `first_key: ${first_key ?? 'none'}`,
    ...checkpoints.map(({ size, timestamp, ledger }) => {
      const covers = `checkpoint: ${plural(size, 'record')}${ledger === undefined ? '' : ` of ${ledger}`}`;
      if (!timestamp) return covers;
      const doubt = timestamp.trusted ? '' : ' (an unknown authority; give --timestamp-ca to check it)';
      return `${covers}, timestamped ${timestamp.time} by ${timestamp.authority}${doubt}`;
    }),
    ...(findings.timestamped ? [`timestamp: ${reach(findings.timestamped, findings)}`] : []),
    `outside_checkpoint: ${reach(findings.outside_checkpoint, findings)}`,
  ];
}

function reach(outside: Findings['outside_checkpoint'], { earlier_ledgers }: Findings): string {
  if (!outside) return 'none (a rewrite with the ledger’s key would not show; give --checkpoint)';
  const { size, covered, uncovered } = outside;
  if (uncovered === 0) return `covers all ${plural(covered, 'record')} of the evidence`;
  const where = earlier_ledgers ? 'for those' : `from record ${size} on`;
  return `does not cover ${plural(uncovered, 'record')} of the evidence: ${where}, a rewrite with the ledger’s key would not show`;
}
