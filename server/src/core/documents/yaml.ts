import {
  CST,
  Lexer,
  parseDocument,
  Parser,
  type Document,
  type DocumentOptions,
  type ParseOptions,
  type SchemaOptions,
} from 'yaml';

/** Offsets into a file's text. */
export type TextSpan = [start: number, end: number];

interface YamlFault {
  span: TextSpan;
  message: string;
  hint: string;
  /** Otherwise the whole file is refused, as for its size. */
  isSyntax?: true;
}

export const longestFile = 64 * 1024;
const deepestNesting = 32;
const mostAliases = 200;
export const quoteIt = "Put the whole value in quotes if it starts with @, * or [, or holds ': ' or ' #'.";

/** What copying leaves in a line, where the parser's own words would point at something else. */
const leftovers: [RegExp, message: string, hint: string][] = [
  [/^\s*```/, 'This line is a Markdown fence.', 'Remove the lines of backticks.'],
  [/^\s*\/\//, 'Neither YAML nor JSON has // comments.', 'Remove it. In YAML a comment starts with #.'],
  [/^ *\t/, 'This line is indented with a tab.', 'Indent with spaces.'],
  [
    /^[ -]*(?:[\w-]+:)?\u00a0/,
    'This line holds a no-break space (U+00A0).',
    'Type a plain space in its place.',
  ],
];

/**
 * Parses a grant file or a preset, or names the first thing that keeps it from being one YAML document.
 * `mostTokens` bounds the work: the library makes an Error for each stray token, which can add up to seconds.
 */
export function parseYaml(
  text: string,
  {
    mostTokens = Infinity,
    ...options
  }: ParseOptions & DocumentOptions & SchemaOptions & { mostTokens?: number } = {},
): Document | YamlFault {
  if (text.length > longestFile)
    return { span: [0, 0], message: 'The file is over 64 KiB.', hint: 'Split it.' };
  const undecoded = text.search(/[\0\ufffd]/);
  if (undecoded >= 0)
    return { span: [undecoded, undecoded + 1], message: 'The file is not UTF-8.', hint: 'Save it as UTF-8.' };

  const lines = text.replace(/\r(?!\n)/g, '\n');
  const excess = findExcess(lines, mostTokens);
  if (excess) return excess;
  const document = parseDocument(lines, { ...options, prettyErrors: false, logLevel: 'error' });
  const [error] = document.errors;
  if (!error) return document;
  if (error.code === 'MULTIPLE_DOCS')
    return { span: error.pos, message: 'The file holds two documents.', hint: 'Keep one in a file.' };
  return (
    leftoverAt(lines, error.pos) ?? {
      span: error.pos,
      message: `This is not valid YAML: ${error.message.slice(0, 120)}.`,
      hint: quoteIt,
      isSyntax: true,
    }
  );
}

/**
 * The library builds a document by recursion, and a stack overflow inside it can abort the process. Its
 * first stage keeps an explicit stack, so that stage is run alone, one token at a time, up to a limit.
 */
function findExcess(text: string, mostTokens: number): YamlFault | undefined {
  const parser = new Parser();
  let aliases = 0;
  let tokens = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const span: TextSpan = [parser.offset, parser.offset + 1];
    Array.from(parser.next(lexeme));
    if (parser.stack.filter(CST.isCollection).length > deepestNesting) {
      const message = `The file is nested more than ${deepestNesting} deep.`;
      return {
        span,
        message,
        hint: 'Look for brackets that are not closed, and put text that holds them in quotes.',
      };
    }
    const isFiller = lexeme === CST.SCALAR || /^(#|\s*$)/.test(lexeme);
    if (!isFiller && ++tokens > mostTokens) {
      const message = `The file has more than ${mostTokens} keys, values and punctuation marks.`;
      return { span, message, hint: 'Split it.' };
    }
    if (CST.tokenType(lexeme) === 'alias' && ++aliases > mostAliases) {
      return {
        span,
        message: `The file has more than ${mostAliases} aliases.`,
        hint: 'Write the values out.',
      };
    }
  }
  return undefined;
}

/** The leftover, if any, in the line where `span` starts. */
export function leftoverAt(text: string, span: TextSpan): YamlFault | undefined {
  const line = text.split(/\r\n?|\n/)[lineOf(text, span) - 1] ?? '';
  const [, message, hint] = leftovers.find(([pattern]) => pattern.test(line)) ?? [];
  return message && hint ? { span, message, hint } : undefined;
}

export function lineOf(text: string, [start]: TextSpan): number {
  return text.slice(0, start).split(/\r\n?|\n/).length;
}
