from exact_relu.cli import main

if __name__ == "__main__":
    main()
