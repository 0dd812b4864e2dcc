<<define "source">>SENTINEL_SOURCE: <<printf "%q" .Source>> # the git URL of your copy of Sentinel<<end>>

<<define "install">>src=$(mktemp -d); git clone --depth 1 "${SENTINEL_SOURCE:?set it in this pipeline}" "$src"; CGO_ENABLED=0 go install -C "$src" -trimpath ./cmd/sentinel<<end>>

<<define "format">><<if eq .Forge "github">> --format github<<end>><<end>>

<<define "token">><<if eq .Forge "github">>GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}<<else>>GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }}<<end>><<end>>

<<define "setup">>      - uses: actions/checkout@<<if eq .Forge "github">>v5<<else>>v4<<end>>
        with:
          fetch-depth: 0
      - uses: actions/setup-go@<<if eq .Forge "github">>v6<<else>>v5<<end>>
        with:
          go-version: stable
          cache: false
<<- end>>
