image: registry.example.com/shop:1.4.0
