import { parse, type Assignment, type Command, type ParsedScript, type Statement, type Word } from 'unbash';
import { CurfewError, invalid } from '../protocol/errors';
import { limits } from '../protocol/limits';

export type Variable = [name: string, value: string];

/** A simple command whose every word is known before it runs. */
export interface Step {
  /** What joins it to the step before. */
  joint: '' | ';' | '&&' | '||' | '|';
  variables: Variable[];
  /** The program, then its arguments. */
  words: string[];
  /** `2>&1` */
  mergesErrors: boolean;
}

/** Shell whose effect cannot be read off its words. The message names what was found. */
export class NotPlain extends Error {
  constructor(
    found: string,
    readonly wayRound = 'Use plain words, and quote patterns.',
  ) {
    super(found);
  }
}

/** The parser reads the rest of the text again at each `$(` or `<<`, which can add up to seconds. */
const mostRereading = 128 * 1024;

/**
 * The parser stops at `deepestNesting` levels of everything but functions and coprocesses, which it would follow
 * until the stack overflows. So whatever could start one is counted first, even inside quotes.
 */
const deepestNesting = 256;
const mostDefinitions = 1000;
const definition = /\(\s*\)|\b(?:function|coproc)\b/g;

/** Throws unless the text could be a command for some shell. */
export function checkCommandText(text: string): void {
  if (Buffer.byteLength(text) > limits.commandBytes) {
    throw new CurfewError('too_large', 'The command is over 64 KiB.', 'Send the long part as stdin.');
  }
  if (/[\0\p{Cs}]/u.test(text)) throw invalid('The command holds a NUL or a broken character.', 'Remove it.');
  if (text.trim() === '') throw emptyCommand();
}

const emptyCommand = () => invalid('The command is empty.', 'Give a command, such as uptime.');

/** Throws `NotPlain` for text too intricate to parse quickly. */
export function parseShell(text: string): ParsedScript {
  checkCommandText(text);
  if ((text.match(/[$<>]\(|\$\[|<</g)?.length ?? 0) * text.length > mostRereading) {
    throw new NotPlain('this many substitutions for its length');
  }
  if ((text.replaceAll('\\\n', '').match(definition)?.length ?? 0) > mostDefinitions) {
    throw new NotPlain(`over ${mostDefinitions} function definitions or coprocesses`);
  }
  const script = parse(text);
  if (script.errors?.some(({ message }) => message.endsWith('nesting depth exceeded'))) {
    const message = `The command is nested more than ${deepestNesting} deep.`;
    throw new CurfewError('too_large', message, 'Send a simpler command.');
  }
  const [error] = script.errors ?? [];
  if (error) {
    const problem = `${error.message.slice(0, 60)} at character ${error.pos + 1}`;
    throw invalid(
      `The command is not valid shell: ${problem}.`,
      'Check that each quote, bracket, if and do is closed, and that a command follows each |, && and ||.',
    );
  }
  if (script.commands.length === 0) throw emptyCommand();
  return script;
}

/** Throws `NotPlain`. `read` gives the value of each argument. */
export function stepsOf(script: ParsedScript, read: (word: Word) => string = plainValue): Step[] {
  return script.commands.flatMap((statement, index) => {
    if (statement.background) throw new NotPlain('a background job');
    return flatten(statement.command, index === 0 ? '' : ';', read);
  });
}

function flatten(node: Statement['command'], joint: Step['joint'], read: (word: Word) => string): Step[] {
  if (node.type === 'Command') return [toStep(node, joint, read)];
  if (node.type === 'AndOr') {
    return node.commands.flatMap((part, index) => flatten(part, node.operators[index - 1] ?? joint, read));
  }
  if (node.type !== 'Pipeline' || node.prefixes.length > 0) throw new NotPlain('a compound command');
  return node.commands
    .flatMap((part, index) => flatten(part, index === 0 ? joint : '|', read))
    .map((step, index) => (node.operators[index] === '|&' ? { ...step, mergesErrors: true } : step));
}

function toStep(command: Command, joint: Step['joint'], read: (word: Word) => string): Step {
  for (const redirect of command.redirects) {
    const from = redirect.descriptor?.type === 'FileDescriptor' ? redirect.descriptor.value : undefined;
    if (from !== 2 || redirect.operator !== '>&' || redirect.target?.text !== '1') {
      throw new NotPlain('a redirection other than 2>&1');
    }
  }
  if (!command.name?.value) throw new NotPlain('a command with no program');
  const values = command.args.map((word) => (word.type === 'Word' ? read(word) : toVariable(word).join('=')));
  return {
    joint,
    variables: command.prefix.filter((part) => part.type === 'Assignment').map((part) => toVariable(part)),
    words: [plainValue(command.name), ...values],
    mergesErrors: command.redirects.length > 0,
  };
}

export function toVariable({ name, value, append, index }: Assignment, read = plainValue): Variable {
  if (value.type !== 'Word' || append || index || !/^[A-Za-z_]\w*$/.test(name))
    throw new NotPlain('an array');
  return [name, read(value)];
}

export function plainValue(word: Word): string {
  if (word.text.startsWith('~')) throw new NotPlain('a ~, which the shell expands');
  for (const part of word.parts ?? []) {
    for (const { type } of part.type === 'DoubleQuoted' ? part.parts : [part]) {
      if (type === 'Literal' || type === 'SingleQuoted') continue;
      if (type.endsWith('Glob') || type === 'BraceExpansion') throw new NotPlain('an unquoted pattern');
      throw new NotPlain('a substitution or an expansion');
    }
  }
  return word.value;
}

const reserved =
  /^(case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while)$|=|^[@%]/;

/** Backslashes that fish would read inside single quotes go outside them, where every shell agrees. */
export function quote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  return `'${word.replace(/'|\\(?=[\\']|$)/g, (character) => `'\\${character}'`)}'`;
}

export function quoteProgram(program: string): string {
  return reserved.test(program) && quote(program) === program ? `'${program}'` : quote(program);
}

export function printVariables(variables: Variable[]): string[] {
  return variables.map(([name, value]) => `${name}=${quote(value)}`);
}

/** One step as shell, without its joint or redirection. */
export function printWords({ variables, words: [program = '', ...rest] }: Step, print = quote): string {
  return [...printVariables(variables), quoteProgram(program), ...rest.map(print)].join(' ');
}

/** Shell that gives the remote exactly these words. */
export function printSteps(steps: Step[]): string {
  const joints = { '': '', ';': '; ', '&&': ' && ', '||': ' || ', '|': ' | ' };
  return steps
    .map((step) => joints[step.joint] + printWords(step) + (step.mergesErrors ? ' 2>&1' : ''))
    .join('');
}
