/** Reads an awk program token by token, and accepts it only where gawk, mawk and BusyBox would all read it alike. */
import { regexBody } from './regex';

const setOf = (text: string) => new Set(text.split(/\s+/));

const keywords = setOf('BEGIN END if else for while do in break continue next exit delete print printf');
/** Not listed: `system`, `close`, and those of gawk that load message files. */
const functions = setOf(
  `length substr index split sub gsub gensub match sprintf tolower toupper int log exp sqrt strtonum strftime systime
   mktime asort asorti fflush`,
);
const specialVariables = setOf('FILENAME SUBSEP RSTART RLENGTH OFMT CONVFMT IGNORECASE');
/** These need no parentheses. Long names in capitals belong to awk, as `ENVIRON`, `ARGV` and `SYMTAB` do. */
const notVariable = /^(getline|system|func|function|switch|case|default|return|nextfile|[A-Z_]{4,})$/;

const name = /[A-Za-z_]\w*/;
const number = /(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?(?![\w.])/;
const string = /"(?:[^"\\\n]|\\[^\n])*"/;
/** Not listed: `|` runs a command, `@` loads code or calls by name, and `#` and `\` hide the end of a line. */
const operator = /\+\+|--|&&|\|\||\/(?!=)|[-+*%^!<>=~?:,;$(){}[\]\n]/;
const token = new RegExp([name, number, string, operator].map(({ source }) => source).join('|'), 'y');
const regex = new RegExp(`/${regexBody('/')}/`, 'y');

/** A slash starts a regular expression after these. */
const beforeRegex = new Set(['\n', '(', ',', '{', '}', ';', '~', '!', '&&', '||']);

/** True if the program cannot run a command, open a file or read the environment. */
export function awkOnlyPrints(program: string): boolean {
  /** For each open parenthesis or bracket, the token before it. */
  const open: string[] = [];
  /** Inside a print statement, how many were open at its start. At that depth, `>` writes a file. */
  let printDepth: number | undefined;
  let previous = '\n';
  /** A slash divides after a value. Anywhere else that is not `beforeRegex`, the awks disagree. */
  let afterValue = false;

  for (let at = 0; at < program.length;) {
    if (/[ \t]/.test(program.charAt(at))) {
      at++;
      continue;
    }
    const pattern = program[at] === '/' && beforeRegex.has(previous) ? regex : token;
    pattern.lastIndex = at;
    const [text] = pattern.exec(program) ?? [];
    if (text === undefined) return false;
    at += text.length;

    const isVariable = /^[A-Za-z_]/.test(text) && !keywords.has(text) && !functions.has(text);
    if (isVariable && notVariable.test(text) && !specialVariables.has(text)) return false;
    if (text === '(' && afterValue && /^[A-Za-z_]/.test(previous)) return false;
    if (text === '/' && !afterValue) return false;

    const isInPrint = printDepth !== undefined && open.length <= printDepth;
    const endsLine = text === '\n' && (afterValue || previous.startsWith('"'));
    if (isInPrint && text === '>') return false;
    if (isInPrint && (text === ';' || text === '}' || endsLine)) printDepth = undefined;
    if (text === 'print' || text === 'printf') printDepth = open.length;

    if (text === '(' || text === '[') open.push(previous);
    const closes = text === ')' || text === ']';
    const opener = closes ? open.pop() : '';
    if (opener === undefined) return false;
    afterValue = isVariable || /^[\d.]/.test(text) || (closes && !/^(if|for|while)$/.test(opener));
    previous = text;
  }
  return open.length === 0;
}
