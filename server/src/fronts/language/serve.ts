import {
  TextDocuments,
  type TextDocumentSyncKind,
  type CodeLens,
  type Connection,
  type ServerCapabilities,
} from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { grantFileCommand } from '../../protocol/grant-file';
import type { Catalog } from '../../core/rules';
import { inspectGrantFile } from '../../core/documents/grant-file/read';
import { isError } from '../../core/documents/grant-file/source';
import { longestFile } from '../../core/documents/yaml';
import type { BrokerParts } from '../rpc/broker-parts';
import { complete } from './completion';
import { diagnose } from './diagnostics';
import { hover } from './hover';
import type { LanguageFeatures } from './language-server';
import { objectionsTo, type RequestPolicy } from './objections';

/** For the result of `initialize`. */
export const grantFileCapabilities: ServerCapabilities = {
  // Whole texts, so that one that is too long need not be kept for later edits to apply to.
  textDocumentSync: 1 satisfies TextDocumentSyncKind,
  completionProvider: { triggerCharacters: ['@', '[', ' '] },
  hoverProvider: true,
  codeLensProvider: { resolveProvider: false },
};

const mostOpenFiles = 100;
const longestUri = 8192;
const mostEditsAtOnce = 100;
/** Kept in place of any text that is too long. It gets the same error. */
const overlong = ' '.repeat(longestFile + 1);

/** Serves grant files from `initialized` on, and checks the open ones again whenever policy changes. */
export function grantFileFeatures({ state, clock, ledger }: BrokerParts): LanguageFeatures {
  const policy = (): RequestPolicy => {
    const { maxGrantMs, person } = state.settings;
    const lacksCredential = (target: string) =>
      state.registry.credential(target, person) ? undefined : person;
    return { now: clock.now(), maxGrantMs, lacksCredential };
  };
  return (lsp) => {
    let stop: (() => void) | undefined;
    lsp.onInitialized(() => {
      stop?.();
      const server = serveGrantFiles(lsp, () => state.registry, policy);
      const unsubscribe = ledger.subscribe((entry) => {
        if (entry.class === 'governance') server.revalidate();
      });
      stop = () => {
        unsubscribe();
        server.dispose();
      };
    });
    return { capabilities: grantFileCapabilities, close: () => stop?.() };
  };
}

/** Serves language features for the documents that the client opens. It reads no file and grants nothing. */
export function serveGrantFiles(connection: Connection, catalog: () => Catalog, policy: () => RequestPolicy) {
  const documents = openDocuments(connection);
  const inspect = (document: TextDocument) => inspectGrantFile(document.getText(), catalog(), policy().now);

  async function publish(uri: string): Promise<void> {
    const document = documents.get(uri);
    const diagnostics = document ? diagnose(document, inspect(document), catalog(), policy()) : [];
    await connection.sendDiagnostics({ uri, version: document?.version, diagnostics });
  }

  // A window that has gone, or a store that cannot be read yet, must not take the broker down.
  const check = (uri: string) => void publish(uri).catch(() => undefined);

  const subscriptions = [
    documents.onDidChangeContent(({ document }) => check(document.uri)),
    documents.onDidClose(({ document }) => check(document.uri)),
    documents.listen(connection),
    connection.onCompletion(({ textDocument, position }) => {
      const document = documents.get(textDocument.uri);
      return document ? complete(document, position, catalog()) : [];
    }),
    connection.onHover(({ textDocument, position }) => {
      const document = documents.get(textDocument.uri);
      return document && hover(document, position, inspect(document), catalog());
    }),
    connection.onCodeLens(({ textDocument: { uri } }) => {
      const document = documents.get(uri);
      const sound = document && !objectionsTo(inspect(document), policy()).some(isError);
      return sound ? [grantLens(uri)] : [];
    }),
  ];

  return {
    /** Checks every open file again. Call it when targets, marks or presets change. */
    revalidate() {
      for (const uri of documents.keys()) check(uri);
    },
    dispose() {
      for (const subscription of subscriptions) subscription.dispose();
    },
  };
}

/** The files that one client has open. Past a limit, the client is told and the message is dropped. */
function openDocuments(connection: Connection): TextDocuments<TextDocument> {
  const keep = (uri: string, version: number, text: string) =>
    TextDocument.create(uri, 'yaml', version, text.length > longestFile ? overlong : text);
  function refuse(message: string): never {
    connection.console.error(message);
    throw new Error(message);
  }
  const documents: TextDocuments<TextDocument> = new TextDocuments({
    create(uri, _language, version, text) {
      if (uri.length > longestUri) refuse(`A file's URI is over ${longestUri} characters.`);
      if (!documents.get(uri) && documents.keys().length >= mostOpenFiles)
        refuse(
          `Curfew checks ${mostOpenFiles} open grant files at most. Close some, then open this one again.`,
        );
      return keep(uri, version, text);
    },
    update(document, edits, version) {
      if (edits.length > mostEditsAtOnce)
        refuse(`A change has over ${mostEditsAtOnce} edits. Send the whole text.`);
      return edits.reduce(
        (before, edit) => keep(before.uri, version, TextDocument.update(before, [edit], version).getText()),
        document,
      );
    },
  });
  return documents;
}

function grantLens(uri: string): CodeLens {
  const top = { line: 0, character: 0 };
  return {
    range: { start: top, end: top },
    command: { title: 'Grant this…', command: grantFileCommand, arguments: [uri] },
  };
}
