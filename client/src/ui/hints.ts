/** The broker words its next steps for a terminal. This puts them in the editor's words. */

/** By CLI command: the editor's command that does the same, and its title. */
const commands: Record<string, [id: string, title: string]> = {
  init: ['curfew.setUp', 'Set Up'],
  doctor: ['curfew.doctor', 'Run Doctor'],
  'broker start': ['curfew.startBroker', 'Start Broker'],
  'broker status': ['curfew.doctor', 'Run Doctor'],
  'target add': ['curfew.addTarget', 'Add Target'],
  'target list': ['curfew.targets.focus', 'Focus on Targets View'],
  'target rotate': ['curfew.replaceCredential', 'Replace Credential'],
  'target remove': ['curfew.removeTarget', 'Remove Target'],
  pending: ['curfew.requests.focus', 'Focus on Requests View'],
  runs: ['curfew.tasks.focus', 'Focus on Tasks View'],
  'grant list': ['curfew.tasks.focus', 'Focus on Tasks View'],
  resume: ['curfew.resume', 'Resume After a Stop'],
  log: ['curfew.openTimeline', 'Open Timeline'],
  'audit verify': ['curfew.verify', 'Verify Ledger'],
  'audit succeed': ['curfew.succeed', 'Start a New Ledger'],
  'hold list': ['curfew.holds.focus', 'Focus on Holds View'],
  'hold review': ['curfew.reviewHold', 'Review a Hold'],
  'retention run': ['curfew.runRetention', 'Run Retention Now'],
};

/** One of those with its arguments, to the closing backtick or the end of the sentence. */
const command = new RegExp(
  `(?<=: |\`)curfew (${Object.keys(commands).join('|')})\\b((?:[^.\`]|\\.\\w)*)`,
  'g',
);

const logins: Record<string, string> = {
  'client-cert': 'Client certificate',
  'query:NAME': 'Key in the query',
  'ssh-agent': 'SSH agent',
  'ssh-key': 'Private key',
  'ssh-password': 'Password',
};

/** Flags that are fields in the editor. */
const fields: [flag: RegExp, words: string][] = [
  [/(?<=(?:as|with) )--ca-file(?: FILE)?/g, 'a CA file'],
  [/with --host-key/g, 'as the host key'],
  [/, with --for /g, ', to '],
  [/(?<=such as )--[a-z]+ /g, ''],
  ...Object.entries(logins).map(([kind, label]): [RegExp, string] => [
    new RegExp(`--auth ${kind}`, 'g'),
    `the login “${label}”`,
  ]),
];

/**
 * Names the editor's command or field wherever it has one. A command line that does more than the editor can,
 * as one with a flag does, stays as it is.
 */
export function inEditorWords(text: string): string {
  const named = text
    .replace(command, (whole, name: string, rest: string) =>
      rest.includes('--') ? whole : `“Curfew: ${commands[name]?.[1] ?? ''}”`,
    )
    .replace(/(?::(?= “Curfew: ))|`(?=“Curfew: )|(?<=“Curfew: [\w ]+”)`/g, '');
  return fields.reduce((rest, [flag, words]) => rest.replace(flag, words), named);
}

/** The words before it tell a flag of Curfew's from one in a rule or a command line that a hint quotes. */
const flagAdvice = /(?:with|without|pass|or set|use|give|that|in) --[a-z]/i;

/** The same for a hint. Advice to pass a flag that the editor has no field for is left out. */
export function hintInEditorWords(hint: string): string {
  const withoutFlags = (sentence: string) => {
    const clauses = sentence.split(/(?=, (?:or|with) )/);
    const at = clauses.findIndex((clause) => flagAdvice.test(clause));
    if (at < 0) return sentence;
    return at === 0 ? [] : `${clauses.slice(0, at).join('')}.`;
  };
  return inEditorWords(hint)
    .split(/(?<=\.) /)
    .flatMap(withoutFlags)
    .join(' ');
}

/** The commands that a text names as “Curfew: TITLE”, by title. None of them widens access by itself. */
export function commandsNamedIn(text: string): Map<string, string> {
  const named = Object.values(commands).filter(([, title]) => text.includes(`“Curfew: ${title}”`));
  return new Map(named.map(([id, title]) => [title, id]));
}
