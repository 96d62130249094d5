import type { BrokerParts } from '../rpc/broker-parts';
import type { LanguageFeatures } from './language-server';
import { grantFileCapabilities, serveGrantFiles } from './serve';

/** Serves grant files from `initialized` on, and checks the open ones again whenever policy changes. */
export function grantFileFeatures({ state, clock, ledger }: BrokerParts): LanguageFeatures {
  return (lsp) => {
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
    return { capabilities: grantFileCapabilities, close: () => stop?.() };
  };
}
