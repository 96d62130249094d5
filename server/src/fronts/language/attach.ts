import type { Connection } from 'vscode-languageserver';
import { serveGrantFiles } from '.';
import type { BrokerParts } from '../rpc/broker-parts';

export { grantFileCapabilities as languageCapabilities } from '.';

/** Serves grant files to a client that turns out to be an editor. Returns a function that stops. */
export function serveLanguage(lsp: Connection, { state, clock, ledger }: BrokerParts): () => void {
  let stop: (() => void) | undefined;
  lsp.onInitialized(() => {
    stop?.();
    const server = serveGrantFiles(
      lsp,
      () => state.registry,
      () => clock.now(),
    );
    const unsubscribe = ledger.subscribe((entry) => {
      if (entry.class === 'governance') server.revalidate();
    });
    stop = () => {
      unsubscribe();
      server.dispose();
    };
  });
  return () => stop?.();
}
