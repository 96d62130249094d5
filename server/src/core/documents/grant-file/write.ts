import { stringify } from 'yaml';
import { formatDuration } from '../../../words/time';
import type { GrantView } from '../../../protocol/grant';
import type { GrantFileKey } from '../../../protocol/grant-file';
import { droppedRules } from '../../../protocol/narrow';
import type { Mode } from '../../../protocol/rule';
import type { Terms } from '../../../protocol/terms';
import { addressOf } from '../../channel';
import { firstWord, type Catalog } from '../../rules/catalog';
import { inspectGrantFile } from './read';
import { isError } from './source';

type FileFields = Partial<Record<GrantFileKey, unknown>>;
type Written = Pick<GrantView, 'grant' | 'run' | 'owner' | 'requested_at' | 'approved_at' | 'ends_at'>;

const print = (fields: FileFields) => stringify(fields, { lineWidth: 0 });

/**
 * A grant as a file that `readGrantFile` loads as a new request for the same rules. It has `targets` and
 * `allowed_actions` if those can say it exactly, and otherwise `allow`.
 */
export function writeGrantFile(grant: Written, terms: Terms, catalog: Catalog): string {
  const textsOf = (mode: Mode) => terms.rules.filter((rule) => rule.mode === mode).map(({ text }) => text);
  const allow = textsOf('allow');
  // A file cannot exclude, so a dropped rule asks. Left out, a wider allow rule would take its calls over.
  const ask = [...textsOf('ask'), ...droppedRules(terms)];
  const write = (scope: FileFields, verify: string[]) =>
    print({
      grant_id: grant.grant,
      agent_run_id: grant.run,
      purpose: terms.purpose,
      owner: grant.owner ?? terms.owner,
      done_when: terms.done_when,
      created_at: grant.approved_at ?? grant.requested_at,
      ...(grant.ends_at ? { ends_at: grant.ends_at } : { duration: formatDuration(terms.duration_ms) }),
      ...(/^(true|false|yes|no|on|off)$/i.test(terms.task)
        ? { task: terms.task }
        : { ends_on_task_close: terms.task }),
      ...scope,
      ask: orNone(ask),
      max_calls: terms.max_calls,
      rate: terms.rate_per_min && `${terms.rate_per_min}/min`,
      closure_required: true,
      verification_action: verify.length === 1 ? verify[0] : orNone(verify),
    });

  const names = new Set([...allow, ...ask].map((text) => firstWord(text)[0]));
  const targets = catalog.targets().filter(({ name }) => names.has(name));
  const actionsOf = (texts: string[]) => [...new Set(texts.map((text) => firstWord(text)[1]))];
  const plain = write(
    {
      targets: targets.map((target) => addressOf(target, catalog.channels)),
      allowed_actions: orNone(actionsOf(allow)),
    },
    actionsOf(terms.verify),
  );
  const { file, problems } = inspectGrantFile(plain, catalog, 0);
  const exact = !problems.some(isError);
  if (exact && isSameSet(file.allow, allow) && isSameSet(file.verify, terms.verify)) return plain;
  return write({ targets: [...names], allow: orNone(allow) }, terms.verify);
}

const orNone = (list: string[]) => (list.length > 0 ? list : undefined);

function isSameSet(a: string[], b: string[]): boolean {
  return a.every((item) => b.includes(item)) && b.every((item) => a.includes(item));
}
