/** Reads the body of a GraphQL call. It takes only the one form that every server reads alike. */
import { isUtf8 } from 'node:buffer';
import { type DocumentNode, GraphQLError, Kind, Lexer, parse, Source, TokenKind } from 'graphql';
import * as z from 'zod';
import { oncePer } from '../../../core/rules/lookup';
import { jsonIn } from '../../../protocol/json-outline';
import type { HttpCall } from './call';
import { contentTypes } from './parameters';

export interface GraphqlRequest {
  /** That of every operation in the document, so it does not matter which one `operationName` picks. */
  operation: 'query' | 'mutation' | 'subscription';
  text: string;
  document: DocumentNode;
  variables: Record<string, unknown>;
}

const most = { bytes: 64 * 1024, tokens: 10_000, depth: 40 };

const Body = z.strictObject({
  query: z.string(),
  variables: z.record(z.string(), z.unknown()).nullish(),
  operationName: z.string().nullish(),
});

/** The call's GraphQL request, or why it cannot be read with certainty. */
export const graphqlOf = oncePer((call: HttpCall): GraphqlRequest | string => {
  const body = bodyOf(call);
  if (typeof body === 'string') return body;
  try {
    const problem = lexicalProblem(body.query);
    if (problem) return problem;
    const document = parse(body.query, { noLocation: true });
    const [operation, other] = new Set(
      document.definitions.flatMap((each) => (each.kind === Kind.OPERATION_DEFINITION ? each.operation : [])),
    );
    if (!operation || other) return 'the GraphQL document must hold only queries, or only mutations';
    return { operation, text: body.query, document, variables: body.variables ?? {} };
  } catch (error) {
    if (!(error instanceof GraphQLError)) throw error;
    // The parser's message would quote the body.
    const [{ line, column } = { line: 1, column: 1 }] = error.locations ?? [];
    return `the GraphQL document has a syntax error at line ${line}, column ${column}`;
  }
});

function bodyOf({ input, action, parameters }: HttpCall): z.infer<typeof Body> | string {
  const form = 'the body must be one JSON object with query, and at most variables and operationName';
  if (action.path.includes('?')) return 'a GraphQL call takes no query string';
  if (!input) return form;
  if (input.size > most.bytes) return 'a GraphQL body is read up to 64 KiB';
  if (parameters.hidden || !isUtf8(input.start)) return 'a GraphQL body must be plain UTF-8, not compressed';
  const text = input.start.toString();
  const value = jsonIn(text);
  const body = Body.safeParse(value).data;
  if (!body) return form;
  // Servers differ on which of two equal keys counts.
  if (keysWritten(text) !== keysWritten(JSON.stringify(value))) return 'the body has a JSON key twice';
  // Read as a form, `"x":"&query=mutation…"` would be another request.
  const types = contentTypes(action.headers);
  const isJson = types.length === 1 && /^application\/json *(; *charset=utf-8)?$/.test(types.join());
  return isJson || !/[&;]/.test(text) ? body : 'send the header Content-Type: application/json';
}

/** `json` is valid. */
function keysWritten(json: string): number {
  return Array.from(json.matchAll(/"(?:[^"\\]|\\.)*"(\s*:)?/g)).filter(([, colon]) => colon).length;
}

/** Bounds the work of the parser, which recurses. Also refuses text whose end lexers disagree on. */
function lexicalProblem(text: string): string | undefined {
  if (/[^\P{Cc}\t\n\r]|\r(?!\n)|[\u2028\u2029]/u.test(text))
    return 'the GraphQL document holds a control character';
  const lexer = new Lexer(new Source(text));
  let depth = 0;
  for (let count = 0; lexer.advance().kind !== TokenKind.EOF; count++) {
    const { kind } = lexer.token;
    if (kind === TokenKind.BLOCK_STRING) return 'put a """block string""" in a variable';
    if (['{', '[', '('].includes(kind)) depth++;
    if (['}', ']', ')'].includes(kind)) depth--;
    if (depth > most.depth || count >= most.tokens)
      return 'a GraphQL document is read up to 10,000 tokens and 40 levels of nesting';
  }
  return undefined;
}
