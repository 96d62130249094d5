/**
 * A whole channel, as small as one can be: a notebook in memory, at `notes://NAME`. A call is `read KEY` or
 * `erase KEY`. In a rule, the key may be `*`.
 */
import * as z from 'zod';
import type { Channel } from '../../../server/src/core/channel';
import type { ParsedCall, Pattern } from '../../../server/src/core/rules/matcher';
import type { Sender } from '../../../server/src/core/sender';
import { Scrubber } from '../../../server/src/output/scrub';
import type { Action } from '../../../server/src/protocol/action';
import { CurfewError, invalid } from '../../../server/src/protocol/errors';

const NotesEndpoint = z.object({ channel: z.literal('notes'), book: z.string() });
const NotesAuth = z.object({ kind: z.literal('notes-pin'), pin: z.string() });
const NotesParams = z.object({ target: z.string(), verb: z.string(), key: z.string() });

interface Request {
  verb: string;
  key: string;
}
interface Types {
  endpoint: z.infer<typeof NotesEndpoint>;
  params: z.infer<typeof NotesParams>;
  call: ParsedCall & Request;
  action: Action & Request;
  pattern: Pattern & Request;
}

/** The far side, for tests to look at. */
export const notebook = { notes: new Map<string, string>(), received: [] as string[], opened: 0 };

function readRequest(text: string): Request {
  const [, verb, key] = /^(read|erase) (\w+|\*)$/.exec(text.trim()) ?? [];
  if (!verb || !key) throw invalid('That is not a request for a note.', 'Write read KEY or erase KEY.');
  return { verb, key };
}

const fits = (pattern: Request, { verb, key }: Request) =>
  pattern.verb === verb && (pattern.key === '*' || pattern.key === key);

const pinOf = ({ auth }: { auth: unknown[] }) => NotesAuth.parse(auth[0]).pin;

const sender: Sender<Types['endpoint'], Types['action']> = {
  prepare: (spec) =>
    Promise.resolve({
      endpoint: { channel: 'notes', book: new URL(spec.url).host },
      credential: pinOf(spec),
    }),
  prepareCredential: (_endpoint, spec) => Promise.resolve(pinOf(spec)),
  test: ({ book }) => Promise.resolve(`Opened ${book}.`),
  async send(sending) {
    const { action, credential, output } = sending;
    if (!sending.maySend()) return { outcome: 'cancelled', sent: false };
    notebook.received.push(`${action.verb} ${action.key} with ${credential}`);
    const source = { pause: () => undefined, resume: () => undefined };
    const body = output.open('body', { scrubber: new Scrubber([credential]), source });
    body.write(Buffer.from(notebook.notes.get(action.key) ?? ''));
    if (action.verb === 'erase') notebook.notes.delete(action.key);
    await body.end();
    return { outcome: 'ok', sent: true };
  },
  release: () => ({ derived: [] }),
  close: () => Promise.resolve(),
};

export const notes: Channel<Types> = {
  name: 'notes',
  endpoint: NotesEndpoint,
  auth: [NotesAuth],
  options: {},
  params: NotesParams.shape,

  title: 'Notes',
  labels: { heading: 'Note', verb: 'send', input_heading: 'Text', input_name: 'The text' },
  schemes: ['notes'],
  address: ({ book }) => `notes://${book}`,

  parseCall({ target, ...given }, targets) {
    if (!targets.some(({ name, endpoint }) => name === target && endpoint.channel === 'notes'))
      throw new CurfewError('out_of_scope', 'The grant has no notebook of that name.');
    const { verb, key } = readRequest(`${given.verb} ${given.key}`);
    const whole = {
      matches: (pattern: Types['pattern']) => fits(pattern, { verb, key }),
      resembles: (pattern: Types['pattern']) => fits(pattern, { verb, key: key.toLowerCase() }),
      ownClass: () => (verb === 'read' ? ('read' as const) : ('irreversible' as const)),
    };
    const facts = { operation: verb, submitted: `${verb} ${key}`, identifiers: [key] };
    return { channel: 'notes', target, verb, key, facts, parts: [whole] };
  },
  paramsOf: (action, { name }) => ({ target: name, ...readRequest(action) }),
  matcher: {
    parsePattern: (action) => ({ kind: 'note', text: action.trim(), ...readRequest(action) }),
    ready: ({ channel, target, verb, key }) => ({ action: { channel, target, verb, key }, warnings: [] }),
    advise: ({ target, facts }) => ({
      hint: 'No rule covers that note.',
      missing: [{ text: `${target} ${facts.submitted}`, mode: 'ask' }],
    }),
    liesInside: (inner, outer) => fits(outer, inner),
    examples: ({ verb, key }, _target, other) => [`${verb} ${key.replace('*', other ? 'sample' : 'probe')}`],
    harmlessAction: 'read nothing',
  },

  contentOf: ({ verb, key }) => ({ request: `${verb} ${key}` }),
  refusal: ({ action }) =>
    action.key.length > 20 ? { reason: 'invalid_request', hint: 'A key has 20 letters at most.' } : undefined,
  openSender() {
    notebook.opened++;
    return Promise.resolve(sender);
  },
  ruleWording: { words: ({ verb, key }) => `May ${verb} ${key === '*' ? 'any note' : `the note ${key}`}` },
};
